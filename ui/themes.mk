# The shipped themes are compiled in, so an installed console needs no other file.
$(BUILD)/generated/themes.inc: $(sort $(wildcard themes/*.conf))
	@mkdir -p $(@D)
	@for theme in $^; do \
		echo "{\"$$(basename $$theme .conf)\","; \
		sed 's/[\\"]/\\&/g; s/.*/"&\\n"/' $$theme; \
		echo '},'; \
	done >$@.tmp && mv $@.tmp $@

$(BUILD)/ui/term/theme.o: $(BUILD)/generated/themes.inc
