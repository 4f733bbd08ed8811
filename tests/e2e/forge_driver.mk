# It lies beside the helpers, as the service does.
test-programs test-e2e: $(BUILD)/forge_driver
$(BUILD)/forge_driver: $(BUILD)/tests/e2e/forge_driver.o $(LIBRARIES)
	@$(LINK) -o $@ $^ $(LIBRARIES) $(call package_flags,--libs,$(PACKAGES))
