$(BUILD)/src/catalog/script.o: \
	$(patsubst src/%,$(BUILD)/generated/%.inc,$(wildcard src/catalog/scripts/*.sh))
