$(BUILD)/src/sandbox/recover.o: $(BUILD)/generated/sandbox/inspect.sh.inc
