HISTORY_RUNS ?= 1000000

.PHONY: bench-history
bench: bench-history
bench-history: bench-setup $(BUILD)/tests/bench/fill_history
	$(PYTHON) tests/bench/history.py $(BUILD)/tests/bench/fill_history $(HISTORY_RUNS)

$(BUILD)/tests/bench/fill_history: $(BUILD)/tests/bench/fill_history.o $(LIBRARIES)
	@$(LINK) -o $@ $^ $(call package_flags,--libs,$(PACKAGES))

# Not a part of `make bench`: it measures the alternative to our index.
.PHONY: bench-plain-index
bench-plain-index: $(BUILD)/tests/bench/fill_history
	$(PYTHON) tests/bench/plain_index.py $< $(HISTORY_RUNS)
