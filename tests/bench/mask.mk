# FILES names other text to measure.
.PHONY: bench-mask
bench: bench-mask
bench-mask: $(BUILD)/tests/bench/mask
	@$< $(or $(FILES),doc/sandboxvm.1 src/base/text.c tests/unit/mask_cases/*.txt)

$(BUILD)/tests/bench/mask: $(BUILD)/tests/bench/mask.o $(call libraries,parsers base)
	@$(LINK) -o $@ $^ $(call package_flags,--libs,$(PACKAGES))
