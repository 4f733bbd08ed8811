CLASSIFIER_RULES = $(sort $(wildcard src/judge/classify/rules/*.rules))

$(BUILD)/generated/classifier_rules.inc: src/judge/classify/embed.awk $(CLASSIFIER_RULES)
	@mkdir -p $(@D)
	@awk -f $^ > $@.new && mv $@.new $@

$(BUILD)/generated/classifier_rule_files.inc: $(CLASSIFIER_RULES)
	@mkdir -p $(@D)
	@sed 's/["?\\]/\\&/g; s/.*/"&",/' $^ > $@.new && mv $@.new $@

$(BUILD)/src/judge/classify/rules.o: $(BUILD)/generated/classifier_rules.inc
$(BUILD)/tests/unit/test_classify_rules.o: $(BUILD)/generated/classifier_rule_files.inc
