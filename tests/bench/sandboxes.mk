.PHONY: bench-sandboxes
bench: bench-sandboxes
bench-sandboxes: bench-setup
	$(PYTHON) tests/bench/sandboxes.py
