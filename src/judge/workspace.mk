$(BUILD)/generated/workspace_programs.inc: src/judge/workspace/programs.txt
	@mkdir -p $(@D)
	@sed '/^#/d; /^$$/d; s/["?\\]/\\&/g; s/.*/"&",/' $< > $@.new && mv $@.new $@

$(BUILD)/src/judge/workspace/programs.o: $(BUILD)/generated/workspace_programs.inc
