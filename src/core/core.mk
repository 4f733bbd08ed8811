$(BUILD)/src/core/policy/enter.o: $(BUILD)/generated/remote/run/enter.sh.steps
