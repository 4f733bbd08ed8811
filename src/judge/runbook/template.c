#include "judge/runbook/template.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bounds.h"
#include "base/text.h"
#include "judge/runbook/pattern.h"
#include "judge/runbook/places.h"

enum {
	MAX_PLACES = 64
};

struct template
{
	const struct runbook_form *form;
	struct pattern *patterns[MAX_RUNBOOK_PARAMS];
	struct buf marked; /* the command, with a marker in each place */
	struct place places[MAX_PLACES];
	size_t params[MAX_PLACES]; /* whose each place is */
	size_t count;
};

/* The length of the placeholder for name that text starts with, or 0. */
static size_t placeholder_length(const char *text, const char *name)
{
	static const char *const forms[][2] = {
		{"{{", "}}"}, {"{{ ", " }}"}, {"${", "}"}, {"{", "}"}, {"$", ""}};

	for (size_t i = 0; i < ARRAY_LEN(forms); i++) {
		if (!text_starts_with(text, forms[i][0]))
			continue;

		const char *inner = text + strlen(forms[i][0]);

		if (shell_name_length(inner) != strlen(name) || !text_starts_with(inner, name))
			continue;
		if (text_starts_with(inner + strlen(name), forms[i][1]))
			return (size_t)(inner - text) + strlen(name) + strlen(forms[i][1]);
	}
	return 0;
}

/* In ${name:-x} the shell would look for a variable of its own, and find none. */
static bool check_not_modified(const char *text, const char *name, struct error *err)
{
	if (!text_starts_with(text, "${") || shell_name_length(text + 2) != strlen(name) ||
	    !text_starts_with(text + 2, name))
		return true;
	return failure(
		err, REASON_INVALID,
		"The command has ${%s...}, but a parameter is no variable of the shell. Write "
		"{%s} alone.",
		name, name);
}

static bool add_place(struct template *t, size_t param, struct error *err)
{
	if (t->count == MAX_PLACES)
		return failure(
			err, REASON_TOO_LARGE,
			"A command can use its parameters %d times at most. Put the work in a "
			"script.",
			MAX_PLACES);

	struct place *place = &t->places[t->count];

	snprintf(place->marker, sizeof(place->marker), MARKER_STEM "%02ux",
	         (unsigned)t->count % MAX_PLACES);
	buf_adds(&t->marked, place->marker);
	t->params[t->count++] = param;
	return true;
}

/* Moves *at past a placeholder, or else past one byte, or two if that is a backslash. */
static bool mark_next(struct template *t, const char **at, struct error *err)
{
	size_t len;

	for (size_t i = 0; i < t->form->count; i++) {
		len = placeholder_length(*at, t->form->params[i].name);
		if (len) {
			*at += len;
			return add_place(t, i, err);
		}
		if (!check_not_modified(*at, t->form->params[i].name, err))
			return false;
	}
	len = **at == '\\' && (*at)[1] ? 2 : 1;
	buf_add(&t->marked, *at, len);
	*at += len;
	return true;
}

static bool is_used(const struct template *t, size_t param)
{
	for (size_t i = 0; i < t->count; i++)
		if (t->params[i] == param)
			return true;
	return false;
}

static bool mark(struct template *t, struct error *err)
{
	const struct runbook_form *form = t->form;

	if (strstr(form->command, MARKER_STEM))
		return failure(err, REASON_INVALID,
		               "A runbook's command can't contain " MARKER_STEM ". Reword it.");
	for (const char *at = form->command; *at;)
		if (!mark_next(t, &at, err))
			return false;
	for (size_t i = 0; i < form->count; i++)
		if (!is_used(t, i))
			return failure(
				err, REASON_INVALID,
				"The command never uses the parameter %s. Write {%s} where its "
				"value belongs, or leave the parameter out.",
				form->params[i].name, form->params[i].name);
	return true;
}

static bool check_parses(const struct template *t, struct error *err)
{
	struct arena arena = {0};
	struct script script;

	shell_parse(&arena, buf_str(&t->marked), t->marked.len, 0, &script);
	if (!script.root)
		error_set(err, REASON_INVALID, "The command doesn't parse: a part of it %s.",
		          script.error.what);
	arena_free(&arena);
	return script.root != NULL;
}

static bool compile_patterns(struct template *t, struct error *err)
{
	for (size_t i = 0; i < t->form->count; i++) {
		const struct runbook_param *param = &t->form->params[i];

		t->patterns[i] = pattern_compile(param->pattern, err);
		if (!t->patterns[i])
			return failure(
				err, REASON_INVALID,
				"The pattern of %s is not an extended regular expression that "
				"can be used: %s. See regex(7).",
				param->name, err->message);
	}
	return true;
}

static bool check_place(const struct template *t, size_t index, struct error *err)
{
	static const char *const widest[] = {[ROOM_PLAIN] = "[A-Za-z0-9_./:@+=%-]+",
	                                     [ROOM_WORD] = "[A-Za-z0-9_.-]+",
	                                     [ROOM_DIGITS] = "[0-9]+"};
	const struct limit *limit = &t->places[index].limit;
	const struct pattern *pattern = t->patterns[t->params[index]];
	const char *name = t->form->params[t->params[index]].name;

	if (limit->room == ROOM_ANY)
		return true;
	if (limit->room == ROOM_NONE)
		return failure(
			err, REASON_INVALID,
			"The parameter %s stands %s, so a value could become code. Make it an "
			"argument of a fixed program.",
			name, limit->because);
	if (pattern_admits_only(pattern, room_bytes(limit->room)))
		return true;
	/* The approver reads every one of these values. */
	if (pattern_is_list(pattern) && pattern_admits_only(pattern, room_bytes(ROOM_WORD)))
		return true;
	return failure(err, REASON_INVALID,
	               "The parameter %s stands %s, so a value could become code. Pass it as an "
	               "argument of its own, list its values as in one|two, or keep its pattern "
	               "within %s.",
	               name, limit->because, widest[limit->room]);
}

static bool may_be_option(const struct template *t, size_t param)
{
	for (size_t i = 0; i < t->count; i++)
		if (t->params[i] == param && t->places[i].may_be_option)
			return true;
	return false;
}

/* Empty if there is nothing to warn of. */
static char *warn_of(const struct template *t, size_t param)
{
	const struct pattern *pattern = t->patterns[param];
	struct strlist risks = {0};

	if (may_be_option(t, param) && pattern_admits_start(pattern, "-", FIRST_SPELLED_OUT))
		strlist_add(&risks, "a leading - (an option)");
	if (pattern_admits_start(pattern, "/", FIRST_ANYHOW))
		strlist_add(&risks, "a leading / (any directory)");
	if (pattern_admits_start(pattern, "..", FIRST_ANYHOW) ||
	    pattern_admits_within(pattern, "/.."))
		strlist_add(&risks, ".. (a parent directory)");
	if (pattern_admits_within(pattern, "\n"))
		strlist_add(&risks, "several lines");

	char *text = risks.len ? strlist_join(&risks, ", ") : xstrdup("");

	strlist_free(&risks);
	return text;
}

static bool check_value(const struct template *t, size_t index, struct error *err)
{
	const struct runbook_param *param = &t->form->params[index];

	if (!param->value)
		return true;
	if (!pattern_matches(t->patterns[index], param->value, FIRST_ANYHOW))
		return failure(
			err, REASON_FORBIDDEN,
			"The value of the parameter %s does not match its pattern. `sandboxvm "
			"runbook show` has the patterns.",
			param->name);
	if (*param->value != '-' || !may_be_option(t, index))
		return true;
	if (pattern_matches(t->patterns[index], param->value, FIRST_SPELLED_OUT))
		return true;
	return failure(
		err, REASON_FORBIDDEN,
		"The value of the parameter %s starts with -, so it could be an option. That "
		"takes a pattern that spells the - out, as -?[0-9]+ does.",
		param->name);
}

static const char *value_at(const struct template *t, size_t index)
{
	const struct runbook_param *param = &t->form->params[t->params[index]];

	if (param->value)
		return param->value;
	return t->places[index].limit.room == ROOM_DIGITS ? "1" : param->name;
}

static bool write_line(const struct template *t, struct runbook_line *out, struct error *err)
{
	const char *rest = buf_str(&t->marked);
	struct buf line = SECRET_BUF;

	for (size_t i = 0; i < t->count && line.len <= MAX_COMMAND_BYTES; i++) {
		const char *found = strstr(rest, t->places[i].marker);

		buf_add(&line, rest, (size_t)(found - rest));
		place_write(&t->places[i], value_at(t, i), &line);
		rest = found + strlen(t->places[i].marker);
	}
	buf_adds(&line, rest);
	out->text = buf_take(&line);
	if (strlen(out->text) > MAX_COMMAND_BYTES)
		return failure(err, REASON_TOO_LARGE,
		               "With its values the line is longer than %d bytes. Shorten them.",
		               MAX_COMMAND_BYTES);
	return true;
}

static bool fill(struct template *t, struct runbook_line *out, struct error *err)
{
	if (!compile_patterns(t, err))
		return false;
	if (!mark(t, err))
		return false;
	if (!check_parses(t, err))
		return false;
	places_follow(buf_str(&t->marked), t->places, t->count);
	for (size_t i = 0; i < t->count; i++)
		if (!check_place(t, i, err))
			return false;
	for (size_t i = 0; i < t->form->count; i++) {
		if (!check_value(t, i, err))
			return false;

		char *warning = warn_of(t, i);

		strlist_add(&out->warnings, warning);
		free(warning);
	}
	return write_line(t, out, err);
}

bool template_fill(const struct runbook_form *form, struct runbook_line *out, struct error *err)
{
	struct template t = {.form = form, .marked = SECRET_BUF};

	*out = (struct runbook_line){0};

	bool ok = fill(&t, out, err);

	for (size_t i = 0; i < form->count; i++)
		pattern_free(t.patterns[i]);
	buf_free(&t.marked);
	return ok;
}
