# CORPUS=FILE adds the accuracy figures, and MISSES=1 lists the lines behind them.
.PHONY: bench-classify
bench: bench-classify
bench-classify: $(BUILD)/tests/bench/classify
	@$< $(if $(MISSES),-v) $(if $(CORPUS),"$(CORPUS)")

$(BUILD)/tests/bench/classify: $(BUILD)/tests/bench/classify.o $(call libraries,parsers base)
	@$(LINK) -o $@ $^ $(call package_flags,--libs,$(PACKAGES))
