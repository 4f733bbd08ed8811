# The scripts that run on a VM become C strings, without their comments and indentation.
$(BUILD)/generated/%.sh.inc: src/%.sh
	@mkdir -p $(@D)
	@sed -e 's/^[[:space:]]*//' -e '/^#/d' -e '/^$$/d' -e 's/[\\"?]/\\&/g' -e 's/.*/"&\\n"/' $< >$@

$(BUILD)/src/ssh/wrapper.o: $(BUILD)/generated/ssh/wrapper.sh.inc $(BUILD)/generated/ssh/askpass.sh.inc \
	$(BUILD)/generated/ssh/pump.sh.inc $(BUILD)/generated/ssh/filters.sh.inc
$(BUILD)/src/executor/scripts.o: $(BUILD)/generated/executor/script_read.sh.inc \
	$(BUILD)/generated/executor/script_put.sh.inc $(BUILD)/generated/executor/script_overwrite.sh.inc
$(BUILD)/src/executor/tools.o: $(BUILD)/generated/executor/script_install.sh.inc
$(BUILD)/src/executor/probe.o: $(BUILD)/generated/executor/probe.sh.inc
