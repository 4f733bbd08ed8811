UNIT_TESTS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
E2E_TESTS ?= tests/e2e
# Most end-to-end tests wait more than they compute.
TEST_WORKERS ?= $(shell echo $$(($(JOBS) > 4 ? 8 : $(JOBS) * 2)))

.PHONY: test test-sanitized test-sanitized-quick test-programs test-unit test-e2e demo
test:
	@$(INSTALL_PACKAGES) build test
	+@$(PARALLEL_MAKE) test-programs
	+@$(SERIAL_MAKE) test-unit test-e2e

test-sanitized:
	+@$(SERIAL_MAKE) BUILD=$(BUILD)/asan SANITIZE=address,undefined CFLAGS='-O1 -g' test

# CI has time for the unit tests, and for these: the runs and requests with the longest lives.
QUICK_TESTS = approvals cli_exec comments console_fleet console_prompt console_shell directory \
	executor files follow forward gate guard_gate mcp_gate recording rolling shell standing
test-sanitized-quick:
	+@$(SERIAL_MAKE) test-sanitized E2E_TESTS='$(QUICK_TESTS:%=tests/e2e/test_%.py)'

# A test program looks for the helpers where an installed service does.
TEST_HELPERS = $(BUILD)/tests/libexec/sandboxvm
$(TEST_HELPERS): | $(BUILD)/sandboxvm-judge
	@mkdir -p $(@D) && ln -sfn ../.. $@
$(UNIT_TESTS) $(BUILD)/tests/fuzz/config: | $(TEST_HELPERS)

test-programs: all $(COMPLETIONS) $(UNIT_TESTS)

test-unit: $(UNIT_TESTS)
	@failed=; for test in $^; do \
		if $$test >$$test.log 2>&1; then \
			echo "$${test##*/}: $$(grep -c '^\[ *OK \]' $$test.log) passed, 0 failed"; \
		else cat $$test.log; failed="$$failed $$test"; fi; \
	done; [ -z "$$failed" ] || { echo "Failed:$$failed"; exit 1; }

test-e2e: all
	$(PYTHON) -m pytest -q -n $(TEST_WORKERS) $(E2E_TESTS) $(PYTEST_FLAGS)

demo:
	@$(INSTALL_PACKAGES) build demo
	+@$(PARALLEL_MAKE) all
	@$(PYTHON) tests/demo/demo.py
