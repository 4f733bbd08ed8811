# The confined helper links nothing of the service's store or SSH.
all: $(BUILD)/sandboxvm-git
$(BUILD)/sandboxvm-git: $(BUILD)/src/forge/helper/main.o $(call objects,src/forge/helper) \
		$(BUILD)/src/forge/names.o $(BUILD)/src/forge/conceal.o $(BUILD)/libcommon.a
	$(LINK) -o $@ $^ $(call package_flags,--libs,$(HELPER_PACKAGES))
