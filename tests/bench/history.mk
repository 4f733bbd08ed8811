HISTORY_RUNS ?= 1000000

.PHONY: bench-history
bench: bench-history
bench-history: bench-setup $(BUILD)/tests/bench/fill_history
	$(PYTHON) tests/bench/history.py $(BUILD)/tests/bench/fill_history $(HISTORY_RUNS)

$(BUILD)/tests/bench/fill_history: $(BUILD)/tests/bench/fill_history.o $(LIBRARIES)
	@$(LINK) -o $@ $^ $(call package_flags,--libs,$(PACKAGES))
