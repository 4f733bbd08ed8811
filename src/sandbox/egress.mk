$(BUILD)/src/sandbox/egress/scripts.o: \
	$(patsubst src/%,$(BUILD)/generated/%.inc,$(wildcard src/sandbox/egress/*.sh))
