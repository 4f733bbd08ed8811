# Needs root, for the accounts of the people in the captures.
.PHONY: captures
captures: all
	PYTHONPATH=tests/e2e $(PYTHON) tests/captures.py README doc/approvals.md doc/console.md
