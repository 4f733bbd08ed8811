#include "protocol/runbook.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/bounds.h"
#include "base/text.h"
#include "protocol/judge_messages.h"

enum {
	MAX_WARNING_BYTES = 200
};

#define REPLY_WARNINGS "warnings"

static bool is_param_name(const char *name)
{
	size_t len = 0;

	while (isascii(name[len]) && (isalnum((unsigned char)name[len]) || name[len] == '_'))
		len++;
	return len && !name[len] && len <= MAX_RUNBOOK_NAME_BYTES && !isdigit((unsigned char)*name);
}

static bool check_param(const struct runbook_form *form, const struct runbook_param *param,
                        struct error *err)
{
	if (!is_param_name(param->name))
		return failure(err, REASON_INVALID,
		               "\"%s\" can't name a parameter. Use up to %d letters, digits and _, "
		               "starting with a letter.",
		               clip(param->name, 80), MAX_RUNBOOK_NAME_BYTES);
	for (const struct runbook_param *other = form->params; other < param; other++)
		if (text_equal(other->name, param->name))
			return failure(err, REASON_INVALID,
			               "The parameter %s is given twice. Give it once.",
			               param->name);
	if (!*param->pattern || strlen(param->pattern) > MAX_RUNBOOK_PATTERN_BYTES)
		return failure(err, REASON_INVALID,
		               "The parameter %s needs a pattern of 1 to %d bytes, such as [a-z]+.",
		               param->name, MAX_RUNBOOK_PATTERN_BYTES);
	return true;
}

bool runbook_form_read(struct runbook_form *form, const char *command, const json_t *params,
                       struct error *err)
{
	const json_t *item;
	size_t i;

	*form = (struct runbook_form){.command = xstrdup(command)};
	if (json_array_size(params) > MAX_RUNBOOK_PARAMS)
		return failure(err, REASON_TOO_LARGE,
		               "A runbook can have %d parameters at most. Give it fewer.",
		               MAX_RUNBOOK_PARAMS);
	json_array_foreach (params, i, item) {
		struct runbook_param *param = &form->params[form->count++];

		param->name = xstrdup(field_text_or(item, "name", ""));
		param->pattern = xstrdup(field_text_or(item, "pattern", ""));
		param->value = field_exact(item, "value");
		if (!check_param(form, param, err))
			return false;
	}
	return true;
}

json_t *runbook_form_params(const struct runbook_form *form)
{
	json_t *params = json_array();

	for (size_t i = 0; i < form->count; i++) {
		json_t *item = json_object();

		set_text(item, "name", form->params[i].name);
		set_text(item, "pattern", form->params[i].pattern);
		set_exact(item, "value", form->params[i].value);
		json_array_append_new(params, item);
	}
	return params;
}

void runbook_form_clear(struct runbook_form *form)
{
	for (size_t i = 0; i < form->count; i++) {
		free(form->params[i].name);
		free_wiped(form->params[i].pattern);
		free_wiped(form->params[i].value);
	}
	free_wiped(form->command);
	*form = (struct runbook_form){0};
}

json_t *runbook_write_reply(const struct runbook_line *line, const struct error *refusal)
{
	json_t *reply = json_object();

	if (refusal) {
		json_object_set_new(reply, JUDGE_ERROR, error_to_json(refusal));
		return reply;
	}
	set_exact(reply, JUDGE_LINE, line->text);
	set_list(reply, REPLY_WARNINGS, &line->warnings);
	return reply;
}

static bool is_possible(const struct runbook_line *line, size_t count)
{
	if (!line->text || strlen(line->text) > MAX_COMMAND_BYTES || line->warnings.len != count)
		return false;
	for (size_t i = 0; i < count; i++)
		if (strlen(line->warnings.items[i]) > MAX_WARNING_BYTES)
			return false;
	return true;
}

bool runbook_read_reply(const json_t *reply, size_t count, struct runbook_line *line,
                        struct error *refusal)
{
	*line = (struct runbook_line){0};
	refusal->reason = REASON_NONE;
	if (field_given(reply, JUDGE_ERROR)) {
		error_from_json(refusal, json_object_get(reply, JUDGE_ERROR));
		return refusal->reason == REASON_INVALID || refusal->reason == REASON_FORBIDDEN ||
		       refusal->reason == REASON_TOO_LARGE;
	}
	line->text = field_exact(reply, JUDGE_LINE);
	field_list(reply, REPLY_WARNINGS, &line->warnings);
	if (is_possible(line, count))
		return true;
	runbook_line_clear(line);
	return false;
}

void runbook_line_clear(struct runbook_line *line)
{
	free_wiped(line->text);
	strlist_free(&line->warnings);
	*line = (struct runbook_line){0};
}
