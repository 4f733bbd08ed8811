.PHONY: bench-shell
bench: bench-shell
bench-shell: bench-setup
	$(PYTHON) tests/bench/shell.py
