#include "ui/views/form.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "ui/views/views.h"

enum {
	MAX_FIELDS = 26,
	LABEL_WIDTH = 15,
	HELP_ROWS = 2,
};

struct form {
	const struct form_type *type;
	struct editor values[MAX_FIELDS];
	char *faults[MAX_FIELDS];
	size_t current;
	void (*done)(struct view *form, json_t *reply); /* set while a call is open */
};

static bool is_shown(struct view *view, size_t index)
{
	const struct form *form = view->state;
	const struct form_field *field = &form->type->fields[index];

	if (field->kind == FIELD_MORE)
		return form->values[index].text.len || form->values[index - 1].text.len;
	return !field->is_shown || field->is_shown(view);
}

const char *form_get(struct view *form, size_t field)
{
	return is_shown(form, field) ? editor_text(&((struct form *)form->state)->values[field])
	                             : "";
}

bool form_is(struct view *form, size_t field, const char *text)
{
	return text_equal(form_get(form, field), text);
}

void form_set(struct view *form, size_t field, const char *text)
{
	editor_set(&((struct form *)form->state)->values[field], text ? text : "");
}

bool form_check_duration(UNUSED struct view *form, const char *text, struct error *err)
{
	int64_t ms;

	if (!*text)
		return true;
	return duration_parse(text, &ms, err);
}

static void go_to_field(struct view *view, size_t index)
{
	struct form *form = view->state;

	form->current = index;
	view->input = form->type->fields[index].kind == FIELD_CHOICE ? NULL : &form->values[index];
}

static bool check_field(struct view *view, size_t index)
{
	struct form *form = view->state;
	const struct form_field *field = &form->type->fields[index];
	struct error err;
	bool ok = true;

	if (field->check && is_shown(view, index))
		ok = field->check(view, form_get(view, index), &err);
	replace_string(&form->faults[index], ok ? NULL : err.message);
	return ok;
}

static void step(struct view *view, size_t distance)
{
	struct form *form = view->state;
	size_t index = form->current;

	if (form->values[index].text.len)
		check_field(view, index);
	do
		index = (index + distance) % form->type->count;
	while (!is_shown(view, index));
	go_to_field(view, index);
}

void form_next(struct view *view)
{
	step(view, 1);
}

void form_previous(struct view *view)
{
	step(view, ((struct form *)view->state)->type->count - 1);
}

void form_submit(struct view *view)
{
	struct form *form = view->state;

	for (size_t i = 0; i < form->type->count; i++) {
		if (check_field(view, i))
			continue;
		/* Enter also walks through a new form, where an empty field is no mistake yet. */
		if (i > form->current && !form->values[i].text.len) {
			replace_string(&form->faults[i], NULL);
			form_next(view);
		} else {
			go_to_field(view, i);
		}
		return;
	}
	if (!form->done)
		form->type->submit(view);
}

static void take_answer(void *owner, const struct message *message)
{
	struct view *view = owner;
	struct form *form = view->state;

	if (message->type == MESSAGE_REPLY) {
		form->done(view, message->json);
	} else if (message->type == MESSAGE_FAILURE) {
		form->done = NULL;
		replace_string(&view->problem, message_problem(message));
	}
}

void form_send(struct view *form, const char *method, json_t *params,
               void (*done)(struct view *form, json_t *reply))
{
	((struct form *)form->state)->done = done;
	view_call(form, method, params, take_answer);
}

/* Arrows and Space go round the choices, and a letter picks the next that starts with it. */
static bool choose(struct view *view, const struct key *key)
{
	struct form *form = view->state;
	const struct form_field *field = &form->type->fields[form->current];
	bool turns = key->code == K_LEFT || key->code == K_RIGHT || key->code == ' ';
	struct strlist choices = {0};

	if (field->kind != FIELD_CHOICE || (!turns && !key_is_printable(key->code)))
		return false;
	strlist_split(&choices, field->choices, "|");

	size_t at = (size_t)max_int(0, text_index(form_get(view, form->current),
	                                          (const char *const *)choices.items, choices.len));

	for (size_t tried = 0; tried < choices.len; tried++) {
		at = (at + (key->code == K_LEFT ? choices.len - 1 : 1)) % choices.len;
		if (turns || (uint32_t)choices.items[at][0] == key->code)
			break;
	}
	form_set(view, form->current, choices.items[at]);
	replace_string(&form->faults[form->current], NULL);
	strlist_free(&choices);
	return true;
}

static void recheck(struct view *view)
{
	struct form *form = view->state;

	if (form->faults[form->current])
		check_field(view, form->current);
}

static int count_shown(struct view *view, size_t before)
{
	int count = 0;

	for (size_t i = 0; i < before; i++)
		count += is_shown(view, i);
	return count;
}

static int form_height(struct view *view, UNUSED int width)
{
	return count_shown(view, ((struct form *)view->state)->type->count) + 1 + HELP_ROWS;
}

static void draw_choices(const struct form_field *field, const char *chosen, struct rect line,
                         bool current)
{
	struct strlist choices = {0};

	strlist_split(&choices, field->choices, "|");

	enum face chosen_face = current ? FACE_SELECTED : FACE_TEXT;
	bool all_fit = strlen(field->choices) + choices.len + 1 <= (size_t)max_int(line.width, 0);

	for (size_t i = 0; i < choices.len; i++) {
		bool is_chosen = text_equal(choices.items[i], chosen);
		enum face face = is_chosen ? chosen_face : FACE_MUTED;

		if (!is_chosen && !all_fit)
			continue;
		draw_text(&line, face, is_chosen ? "[" : " ");
		draw_text(&line, face, choices.items[i]);
		draw_text(&line, face, is_chosen ? "]" : " ");
	}
	strlist_free(&choices);
}

static void draw_field(struct view *view, size_t index, struct rect line)
{
	struct form *form = view->state;
	const struct form_field *field = &form->type->fields[index];
	struct rect label = rect_take_left(&line, LABEL_WIDTH + 2);
	bool current = index == form->current;
	enum face face = FACE_MUTED;
	const char *lead = "  ";

	if (form->faults[index]) {
		face = FACE_ERROR;
		lead = "! ";
	} else if (current) {
		face = FACE_FOCUS;
		lead = symbol("▸ ", "> ");
	}
	draw_text(&label, face, lead);
	draw_text(&label, face, field->label);
	if (field->kind == FIELD_CHOICE)
		draw_choices(field, form_get(view, index), line, current);
	else
		editor_draw(&form->values[index], line, current && view_has_keys(view), NULL);
}

static void form_draw(struct view *view, struct rect area)
{
	struct form *form = view->state;
	struct rect below = rect_take_bottom(&area, HELP_ROWS);
	const struct form_field *field = &form->type->fields[form->current];
	const char *fault = form->faults[form->current];
	int skipped = max_int(0, count_shown(view, form->current) + 1 - area.height);
	struct rich help = {0};

	for (size_t i = 0; i < form->type->count; i++)
		if (is_shown(view, i) && skipped-- <= 0)
			draw_field(view, i, rect_take_top(&area, 1));
	rich_paragraph(&help, fault ? FACE_ERROR : FACE_MUTED, "%s", fault ? fault : field->help);
	draw_wrapped(below, &help);
	rich_free(&help);
}

static void form_hint(struct view *view, struct rich *out)
{
	struct form *form = view->state;

	for (size_t i = 0; i < form->type->count; i++) {
		if (form->faults[i] && i != form->current && is_shown(view, i)) {
			rich_addf(out, FACE_ERROR, "%s: %s", form->type->fields[i].label,
			          form->faults[i]);
			return;
		}
	}
	if (form->done)
		rich_adds(out, FACE_MUTED, "Saving...");
	else if (!view->input)
		rich_adds(out, FACE_MUTED, "Left, Right or Space changes the choice.");
}

static void form_close(struct view *view)
{
	struct form *form = view->state;

	for (size_t i = 0; i < MAX_FIELDS; i++) {
		editor_free(&form->values[i]);
		free(form->faults[i]);
	}
}

static const struct view_type form_view = {
	.contexts = IN_FORM,
	.state_size = sizeof(struct form),
	.close = form_close,
	.draw = form_draw,
	.height = form_height,
	.hint = form_hint,
	.key_pressed = choose,
	.edited = recheck,
};

struct view *form_open(struct console *console, const struct form_type *type, const char *title,
                       json_t *subject)
{
	struct view *view = console_open(console, &form_view, subject);
	struct form *form = view->state;

	form->type = type;
	replace_string(&view->title, title);
	for (size_t i = 0; i < type->count; i++) {
		const char *choices = type->fields[i].choices;

		form->values[i].text.secret = type->fields[i].kind == FIELD_SECRET;
		if (choices)
			editor_replace(&form->values[i], 0, choices, strcspn(choices, "|"));
	}
	go_to_field(view, 0);
	if (!is_shown(view, 0))
		form_next(view);
	return view;
}
