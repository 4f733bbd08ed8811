/* From sandboxvm.conf to values. The first mistake ends it, with its line. */
#include <stdlib.h>
#include <string.h>

#include "base/conf_file.h"
#include "base/text.h"
#include "core/config/forges.h"
#include "core/config/settings.h"
#include "core/helpers/judge.h"

struct reader {
	struct config *config;
	const config_setting_t *at; /* what an error is about */
	struct error *err;
};

static unsigned length_of(const config_setting_t *node)
{
	return (unsigned)config_setting_length(node);
}

static bool is_sequence(const config_setting_t *node)
{
	return config_setting_is_array(node) || config_setting_is_list(node);
}

static bool read_number(struct reader *reader, enum setting setting, struct value *value)
{
	int type = config_setting_type(reader->at);

	if (setting_specs[setting].type == TYPE_BOOL && type == CONFIG_TYPE_BOOL)
		value->number = config_setting_get_bool(reader->at);
	else if (setting_specs[setting].type == TYPE_INT &&
	         (type == CONFIG_TYPE_INT || type == CONFIG_TYPE_INT64))
		value->number = config_setting_get_int64(reader->at);
	else
		return setting_misfit(setting, reader->err);
	return setting_accepts(reader->config, setting, value->number, reader->err);
}

static bool check_text(struct reader *reader, enum setting setting, const char *text)
{
	const struct setting_spec *spec = &setting_specs[setting];

	if (!text)
		return setting_misfit(setting, reader->err);
	if (!spec->check)
		return true;
	if (spec->check(text, reader->err))
		return true;
	return failure(reader->err, REASON_INVALID, "%s: %s", spec->name, reader->err->message);
}

static bool read_text(struct reader *reader, enum setting setting, struct value *value)
{
	const char *text = config_setting_get_string(reader->at);

	if (text && !*text)
		return true;
	value->text = xstrdup(text);
	return check_text(reader, setting, text);
}

/* A lone text stands for a list of one, or for a command's words. */
static bool read_list(struct reader *reader, enum setting setting, struct value *value)
{
	const config_setting_t *node = reader->at;
	const char *text = config_setting_get_string(node);

	if (text && setting == SETTING_NOTIFY_COMMAND) {
		strlist_split(&value->list, text, " \t");
		if (!strpbrk(text, "'\"\\|&;<>$`"))
			return true;
		return failure(reader->err, REASON_INVALID,
		               "notify_command is not run by a shell. Give its words as a list: %s",
		               setting_specs[setting].example);
	}
	if (text) {
		strlist_add(&value->list, text);
		return check_text(reader, setting, text);
	}
	if (!is_sequence(node))
		return setting_misfit(setting, reader->err);
	for (unsigned i = 0; i < length_of(node); i++) {
		reader->at = config_setting_get_elem(node, i);
		text = config_setting_get_string(reader->at);
		if (!check_text(reader, setting, text))
			return false;
		strlist_add(&value->list, text);
	}
	return true;
}

enum {
	FIELD_ACTION,
	FIELD_PATTERN,
	FIELD_NOTE,
	FIELD_COUNT,
};

static bool read_rule_fields(struct reader *reader, const char *fields[FIELD_COUNT])
{
	static const char *const names[FIELD_COUNT] = {"action", "pattern", "note"};
	const config_setting_t *rule = reader->at;

	if (!config_setting_is_group(rule))
		return setting_misfit(SETTING_RULES, reader->err);
	for (unsigned i = 0; i < length_of(rule); i++) {
		reader->at = config_setting_get_elem(rule, i);

		const char *name = config_setting_name(reader->at);
		int field = text_index(name, names, FIELD_COUNT);

		if (field < 0)
			return failure(reader->err, REASON_INVALID,
			               "A rule has no \"%s\". Use action, pattern and note.", name);
		fields[field] = config_setting_get_string(reader->at);
		if (!fields[field])
			return failure(reader->err, REASON_INVALID,
			               "A rule's %s must be one text in double quotes.", name);
	}
	reader->at = rule;
	return true;
}

static bool read_rule(struct reader *reader, struct value *value)
{
	static const char *const actions[] = {"read-only", "hold", "forbid"};
	static const enum site_action meanings[] = {SITE_READ_ONLY, SITE_HOLD, SITE_FORBID};
	const char *fields[FIELD_COUNT] = {0};

	if (!read_rule_fields(reader, fields))
		return false;
	if (!fields[FIELD_ACTION] || !fields[FIELD_PATTERN])
		return failure(
			reader->err, REASON_INVALID,
			"A rule needs an action and a pattern. Write, for example: rules = %s;",
			setting_specs[SETTING_RULES].example);

	int action = text_index(fields[FIELD_ACTION], actions, ARRAY_LEN(actions));

	if (action < 0)
		return failure(
			reader->err, REASON_INVALID,
			"\"%s\" is not an action. Use \"read-only\", \"hold\" or \"forbid\".",
			fields[FIELD_ACTION]);

	char *description = xasprintf("%s: %s", actions[action], fields[FIELD_PATTERN]);

	strlist_add(&value->list, description);
	free(description);
	if (!judge_check_rule(meanings[action], fields[FIELD_PATTERN], reader->err))
		return false;
	site_spec_add(&reader->config->rules, meanings[action], fields[FIELD_PATTERN],
	              fields[FIELD_NOTE]);
	return true;
}

static bool read_rules(struct reader *reader, struct value *value)
{
	const config_setting_t *node = reader->at;

	if (!is_sequence(node))
		return setting_misfit(SETTING_RULES, reader->err);
	for (unsigned i = 0; i < length_of(node); i++) {
		reader->at = config_setting_get_elem(node, i);
		if (!read_rule(reader, value))
			return false;
	}
	return true;
}

static bool read_setting(struct reader *reader)
{
	enum setting setting;

	if (!setting_find(config_setting_name(reader->at), &setting, reader->err))
		return false;

	struct value *value = &reader->config->values[setting][SOURCE_FILE];

	value->given = true;
	switch (setting_specs[setting].type) {
	case TYPE_TEXT:
		return read_text(reader, setting, value);
	case TYPE_LIST:
		return read_list(reader, setting, value);
	case TYPE_RULES:
		return read_rules(reader, value);
	case TYPE_FORGES:
		return forges_read(&reader->config->forges, &value->list, &reader->at, reader->err);
	default:
		return read_number(reader, setting, value);
	}
}

static bool check_together(struct reader *reader, const config_setting_t *root)
{
	const struct config *config = reader->config;
	const struct strlist *command = config_list(config, SETTING_NOTIFY_COMMAND);

	reader->at = config_setting_get_member(root, setting_name(SETTING_COMMAND_TIMEOUT));
	if (reader->at && !timeout_fits(config, config_setting_get_int64(reader->at), reader->err))
		return false;
	reader->at = config_setting_get_member(root, setting_name(SETTING_NOTIFY_COMMAND));
	if (!command->len ||
	    strlist_has(config_list(config, SETTING_COMMAND_ALLOWLIST), command->items[0]))
		return true;
	return failure(reader->err, REASON_INVALID,
	               "notify_command starts \"%s\", which is not on command_allowlist. Add it "
	               "there, spelled the same way.",
	               command->items[0]);
}

static bool read_settings(struct reader *reader, const config_setting_t *root)
{
	for (unsigned i = 0; i < length_of(root); i++) {
		reader->at = config_setting_get_elem(root, i);
		if (!read_setting(reader))
			return false;
	}
	return check_together(reader, root);
}

bool config_read_values(struct config *config, const char *path, struct error *err)
{
	struct reader reader = {.config = config, .err = err};
	config_t file;

	config_init(&file);

	bool ok = conf_file_read(&file, path, err);

	if (ok && !read_settings(&reader, config_root_setting(&file)))
		ok = conf_file_reject(path, reader.at, err, "%s", err->message);
	config_destroy(&file);
	return ok;
}
