# Each guest runs by itself: amd64 and arm64 the guard's tests, and package the .deb under systemd.
GUESTS ?= amd64 package arm64
GUEST_SECONDS ?= 3600
GUEST_DIR = $(BUILD)/guest
NATIVE_GUEST = $(shell dpkg --print-architecture 2>/dev/null)
RUN_GUEST = GUEST_SECONDS=$(GUEST_SECONDS) nice sh tests/guest/run.sh $(GUEST_DIR)
# What goes through `sandboxvm exec` needs programs that these guests don't have.
EFFECT_TESTS = tests/e2e/test_guard_effects.py tests/e2e/test_guard_shell.py \
	--deselect e2e/test_guard_effects.py::test_through_the_gate

.PHONY: test-guest guest-amd64 guest-arm64 guest-package
test-guest:
	@[ "$$(id -u)" = 0 ] || { echo "Making a guest's image needs root." >&2; exit 1; }
	@[ -n "$(strip $(GUESTS))" ] || { echo "GUESTS names no guest." >&2; exit 1; }
	@$(INSTALL_PACKAGES) build deb guest
	+@$(PARALLEL_MAKE) all
	+@$(SERIAL_MAKE) -j1 --keep-going $(GUESTS:%=guest-%)

$(GUEST_DIR)/%/root.img: tests/guest/image.sh
	PYTHON='$(PYTHON)' nice sh $< $* $(@D)

guest-amd64: $(BUILD)/guard/x86_64 $(BUILD)/attempt/x86_64
guest-arm64: $(BUILD)/guard/aarch64 $(BUILD)/attempt/aarch64
guest-amd64 guest-arm64: guest-%: $(GUEST_DIR)/%/root.img
	@$(RUN_GUEST) $* $* '$(filter-out $<,$^)' $(EFFECT_TESTS) $(PYTEST_FLAGS)

guest-package: $(GUEST_DIR)/$(NATIVE_GUEST)/root.img deb
	@$(RUN_GUEST) package $(NATIVE_GUEST) $(DEB_DIR)/sandboxvm_$(VERSION)_$(NATIVE_GUEST).deb \
		tests/guest/test_package.py $(PYTEST_FLAGS)
