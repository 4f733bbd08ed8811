#include "ui/views/vm_round.h"

#include <stdlib.h>

#include "ui/views/views.h"

enum {
	MOST_AT_ONCE = 8
};

struct entry {
	struct view *view;
	const char *name; /* in the view's subject */
	json_t *answer;   /* NULL until it has come */
	bool failed, key_was_shown;
};

struct round {
	const struct round_type *type;
	struct entry *entries;
	size_t count, sent, answered;
};

json_t *vms_chosen(const struct view *view)
{
	json_t *vms = json_array(), *mark;
	size_t index;

	json_array_foreach (view->list.marks, index, mark)
		json_array_append(vms, list_find(&view->list, json_string_value(mark)));
	if (!json_array_size(view->list.marks))
		json_array_append(vms, view_subject(view));
	return vms;
}

static bool has_new_key(const struct entry *entry)
{
	return entry->failed && field_is(entry->answer, "reason", "host_key_unconfirmed");
}

static struct entry *next_key(const struct round *round)
{
	for (size_t i = 0; round->type->confirm_key && i < round->count; i++)
		if (has_new_key(&round->entries[i]) && !round->entries[i].key_was_shown)
			return &round->entries[i];
	return NULL;
}

static void add_remark(struct rich *out, const struct entry *entry, enum face face,
                       const char *text)
{
	rich_addf(out, FACE_ACCENT, "%s: ", entry->name);
	rich_paragraph(out, face, "%s", text);
}

/* Writes what needs attention, and returns how many succeeded. */
static size_t add_remarks(struct rich *out, const struct round *round)
{
	size_t succeeded = 0, index;
	json_t *warning;

	for (const struct entry *entry = round->entries; entry < round->entries + round->count;
	     entry++) {
		if (has_new_key(entry))
			add_remark(out, entry, FACE_WARNING, "Its host key is not confirmed.");
		else if (entry->failed)
			add_remark(out, entry, FACE_ERROR,
			           field_text_or(entry->answer, "message", "It failed."));
		else if (entry->answer)
			succeeded++;
		json_array_foreach (json_object_get(entry->answer, "warnings"), index, warning)
			add_remark(out, entry, FACE_WARNING, json_string_value(warning));
	}
	return succeeded;
}

static void describe(struct view *view)
{
	const struct round *round = view->state;

	rich_free(&view->text);

	size_t succeeded = add_remarks(&view->text, round);

	free(view->title);
	view->title = xasprintf("%s %zu VMs: %zu %s, %zu not", round->type->title, round->count,
	                        succeeded, round->type->success, round->answered - succeeded);
	if (round->answered < round->count)
		rich_paragraph(&view->text, FACE_MUTED, "Waiting for %zu more...",
		               round->count - round->answered);
}

static void keep_answer(struct entry *entry, const struct message *message)
{
	json_decref(entry->answer);
	entry->answer = json_incref(message->json);
	entry->failed = message->type == MESSAGE_FAILURE;
	entry->view->alarming |= field_is(entry->answer, "reason", "host_key_mismatch");
	describe(entry->view);
}

static call_handler take_answer;

static void send_more(struct view *view)
{
	struct round *round = view->state;

	for (; round->sent < round->count && round->sent < round->answered + MOST_AT_ONCE;
	     round->sent++)
		calls_start(&view->console->link.calls, round->type->method,
		            json_incref(json_array_get(view->subject, round->sent)), take_answer,
		            &round->entries[round->sent]);
}

static void take_answer(void *owner, const struct message *message)
{
	struct entry *entry = owner;
	struct view *view = entry->view;
	struct round *round = view->state;

	if (!message_ends_call(message))
		return;
	round->answered++;
	keep_answer(entry, message);
	send_more(view);
	if (round->answered < round->count)
		return;
	view->contexts = IN_INPUT | IN_SCROLL;
	round_continue(view);
}

void round_amend(struct view *view, const char *name, const struct message *message)
{
	struct round *round = view->state;

	for (size_t i = 0; i < round->count; i++)
		if (field_is(json_array_get(view->subject, i), "name", name))
			keep_answer(&round->entries[i], message);
}

void round_continue(struct view *view)
{
	struct round *round = view->state;
	struct entry *entry = next_key(round);

	if (entry) {
		entry->key_was_shown = true;
		round->type->confirm_key(view->console, entry->name);
	} else if (!view->text.bytes.len) {
		console_say(view->console, FACE_OK, "All %zu VMs are %s.", round->count,
		            round->type->success);
		console_close(view);
	}
}

static void round_accept(struct view *view)
{
	if (next_key(view->state))
		round_continue(view);
	else
		console_close(view);
}

static void round_reject(struct view *view)
{
	const struct round *round = view->state;

	if (round->answered < round->count)
		console_say(view->console, FACE_WARNING,
		            "Stopped: %zu of the %zu VMs had answered, and %zu were left alone.",
		            round->answered, round->count, round->count - round->sent);
	console_close(view);
}

static void round_hint(struct view *view, struct rich *out)
{
	if (view->contexts & IN_INPUT && next_key(view->state))
		hint_add(out, view->console, "{accept} shows the next host key.");
}

static int round_height(struct view *view, int width)
{
	return pager_measure(&view->pager, width);
}

static void round_close(struct view *view)
{
	struct round *round = view->state;

	for (size_t i = 0; i < round->count; i++) {
		calls_forget(&view->console->link.calls, &round->entries[i]);
		json_decref(round->entries[i].answer);
	}
	free(round->entries);
}

static const struct view_type round_view = {
	.contexts = IN_WAITING,
	.needs = PERM_REGISTER,
	.state_size = sizeof(struct round),
	.close = round_close,
	.height = round_height,
	.hint = round_hint,
	.accept = round_accept,
	.reject = round_reject,
};

bool is_round(const struct view *view)
{
	return view->type == &round_view;
}

void round_open(struct console *console, const struct round_type *type, json_t *calls)
{
	struct view *view = console_open(console, &round_view, calls);
	struct round *round = view->state;

	round->type = type;
	round->count = json_array_size(calls);
	round->entries = xcalloc(round->count, sizeof(*round->entries));
	for (size_t i = 0; i < round->count; i++)
		round->entries[i] = (struct entry){
			.view = view, .name = field_text(json_array_get(calls, i), "name")};
	describe(view);
	send_more(view);
}
