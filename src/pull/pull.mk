$(BUILD)/src/pull/clone.o: $(BUILD)/generated/pull/locate.sh.inc $(BUILD)/generated/pull/bundle.sh.inc
