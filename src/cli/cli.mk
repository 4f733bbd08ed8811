# The completion scripts become C strings just as they are.
$(BUILD)/generated/cli/completion.%.inc: src/cli/completion.%
	@mkdir -p $(@D)
	@sed -e 's/[\\"?]/\\&/g' -e 's/.*/"&\\n"/' $< >$@

$(BUILD)/src/cli/cmd_completion.o: $(patsubst %,$(BUILD)/generated/cli/completion.%.inc,bash zsh fish)
