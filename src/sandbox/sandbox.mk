sandbox_script = $(patsubst %,$(BUILD)/generated/sandbox/%.sh.inc,$(1))

$(BUILD)/src/sandbox/groups.o: $(call sandbox_script,probe)
$(BUILD)/src/sandbox/images.o: $(call sandbox_script,image)
$(BUILD)/src/sandbox/podman.o: $(call sandbox_script,podman inside_furnish)
$(BUILD)/src/sandbox/reconcile.o: $(call sandbox_script,list)
$(BUILD)/src/sandbox/target.o: $(call sandbox_script,inside_stop)
$(BUILD)/src/sandbox/ingress.o: $(call sandbox_script,inside_relay)
$(BUILD)/src/sandbox/terminal.o: $(call sandbox_script,inside_resize)
