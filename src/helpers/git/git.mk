$(BUILD)/sandboxvm-git: $(BUILD)/src/forge/conceal.o
