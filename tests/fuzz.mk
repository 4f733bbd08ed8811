# tests/fuzz/NAME.c is a libFuzzer entry. NAME.seeds/ and NAME.dict beside it are optional.
FUZZ_SECONDS ?= 30
FUZZERS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_BUILD = BUILD=$(BUILD)/fuzz CC=clang SANITIZE=address,undefined \
	CFLAGS='-O1 -g -fsanitize=fuzzer-no-link'

.PHONY: fuzz
fuzz:
	@$(INSTALL_PACKAGES) build fuzz
	+@$(PARALLEL_MAKE) $(FUZZ_BUILD) $(FUZZERS:%=$(BUILD)/fuzz/tests/fuzz/%)
	+@$(SERIAL_MAKE) $(FUZZ_BUILD) $(FUZZERS:%=run-fuzzer-%)

$(BUILD)/tests/fuzz/%: $(BUILD)/tests/fuzz/%.o $(LIBRARIES)
	@$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES) $(call package_flags,--libs,$(PACKAGES))

run-fuzzer-%: $(BUILD)/tests/fuzz/%
	@mkdir -p $<.corpus
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 -print_final_stats=1 \
		-artifact_prefix=$<. $(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) \
		$<.corpus $(wildcard tests/fuzz/$*.seeds)
