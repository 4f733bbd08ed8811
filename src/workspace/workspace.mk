$(BUILD)/src/workspace/files.o: $(BUILD)/generated/workspace/confine.sh.inc
$(BUILD)/src/workspace/exports.o: $(BUILD)/generated/workspace/export.sh.inc
