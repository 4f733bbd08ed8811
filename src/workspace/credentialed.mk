$(BUILD)/src/workspace/credentialed/credentialed.o: \
	$(patsubst src/%,$(BUILD)/generated/%.inc,$(wildcard src/workspace/credentialed/*.sh))
