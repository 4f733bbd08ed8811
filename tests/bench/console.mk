.PHONY: bench-console
bench: bench-console
bench-console: bench-setup
	$(PYTHON) tests/bench/console.py
