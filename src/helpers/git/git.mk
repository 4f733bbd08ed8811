$(BUILD)/sandboxvm-git: $(BUILD)/src/forge/names.o $(BUILD)/src/forge/conceal.o
