# Runs the SSH tests against libssh2 1.11, for machines whose own is 1.10.
NEW_LIBSSH2 = $(abspath $(BUILD))/libssh2/prefix

.PHONY: test-libssh2
test-libssh2:
ifeq ($(shell command -v micromamba),)
	@echo "test-libssh2: skipped, because micromamba is not installed"
else
	@$(INSTALL_PACKAGES) build test
	@test -e $(NEW_LIBSSH2)/lib/libssh2.so || micromamba create --yes --quiet \
		--prefix $(NEW_LIBSSH2) --override-channels --channel conda-forge 'libssh2>=1.11'
	+@$(PARALLEL_MAKE) BUILD=$(BUILD)/libssh2 CPPFLAGS='-isystem $(NEW_LIBSSH2)/include' \
		LDFLAGS='-L$(NEW_LIBSSH2)/lib -Wl,-rpath,$(NEW_LIBSSH2)/lib' all
	SANDBOXVM_BUILD=$(BUILD)/libssh2 $(PYTHON) -m pytest -q -n $(TEST_WORKERS) \
		tests/e2e/test_ssh_*.py $(PYTEST_FLAGS)
endif
