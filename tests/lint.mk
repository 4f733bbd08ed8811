C_FILES = $(shell find src ui tests -name '*.[ch]')
SHELL_SCRIPTS = $(sort $(shell find .ci src ui tests -name '*.sh' -o -name '*.bash') \
	$(shell grep -rlE '^.!/.*[/ ](ba)?sh$$' .ci src ui tests --exclude='*.[ch]' \
	--exclude='*.py' --exclude='*.pyc'))

.PHONY: lint lint-format lint-c lint-shell lint-python lint-man lint-layers format
lint:
	@$(INSTALL_PACKAGES) build lint
	+@$(PARALLEL_MAKE) --keep-going --output-sync lint-format lint-layers lint-shell lint-python \
		lint-man lint-c

lint-format:
	@clang-format --dry-run -Werror $(C_FILES)

# Twice, because clang-format indents a string that it has just split with spaces.
format:
	@clang-format -i $(C_FILES) && clang-format -i $(C_FILES)

lint-c: $(patsubst %.c,$(BUILD)/lint/%.ok,$(filter %.c,$(C_FILES)))

# Going by the object checks a file again whenever one of its headers changes.
$(BUILD)/lint/%.ok: $(BUILD)/%.o .clang-tidy
	@echo LINT $*.c
	@mkdir -p $(@D)
	@$(if $(filter tests/%,$*),,$(CC) $(SOURCE_FLAGS) $(WARNINGS) -Werror -fsyntax-only $*.c)
	@clang-tidy --quiet $*.c -- $(SOURCE_FLAGS) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

lint-shell:
	shellcheck $(SHELL_SCRIPTS)
	@$(PYTHON) tests/lint_shell_text.py $(filter-out tests/%,$(C_FILES))

lint-layers:
	$(PYTHON) tests/layers.py .

lint-python:
	flake8 src tests ui

# Below the level of warnings, mandoc complains of pages that are not installed yet.
lint-man:
	mandoc -Tlint -Wwarning $(MAN_PAGES)
