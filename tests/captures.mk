# Needs root, for the accounts of the people in the captures.
.PHONY: captures
captures: all
	PYTHONPATH=tests/e2e $(PYTHON) tests/captures.py doc/console.md $(wildcard README*)
