$(BUILD)/generated/workspace_programs.inc: src/policy/workspace/programs.txt
	@mkdir -p $(@D)
	@sed '/^#/d; /^$$/d; s/["?\\]/\\&/g; s/.*/"&",/' $< > $@.new && mv $@.new $@

$(BUILD)/src/policy/workspace/programs.o: $(BUILD)/generated/workspace_programs.inc
