.PHONY: bench-speed
bench: bench-speed
# ROWS picks some of: warm cold delay fleet throughput idle_memory crowd
bench-speed: bench-setup
	$(PYTHON) tests/bench/speed.py $(ROWS)
