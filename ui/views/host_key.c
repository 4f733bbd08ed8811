/* Test: connecting, confirming a first host key, and the stop screen for one that changed. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "ui/views/views.h"
#include "ui/views/vm_round.h"

struct test {
	struct editor answer;
	char *fingerprint; /* the one on the screen */
};

static void begin_page(struct view *view, const char *title)
{
	free(view->title);
	view->title = xasprintf("%s %s", title, view_name(view));
	view->input = NULL;
	view->contexts = IN_INPUT | IN_SCROLL;
	view->drawn = false;
	rich_free(&view->text);
	pager_to_start(&view->pager);
}

static void add_verify_command(struct rich *out, const json_t *answer)
{
	rich_adds(out, FACE_TEXT, "  ");
	rich_hang(out, false);
	rich_adds(out, FACE_COMMAND, field_text(answer, "verify_command"));
	rich_newline(out);
}

static void ask_about_key(struct view *view, const json_t *answer)
{
	struct test *test = view->state;
	struct rich *out = &view->text;
	struct strlist art = {0};
	char *address = format_text(format_address, view->subject, "user");

	begin_page(view, "Confirm the host key of");
	replace_string(&test->fingerprint, field_text_or(answer, "fingerprint", ""));
	view->input = &test->answer;
	rich_paragraph(out, FACE_TEXT, "%s presents this %s key:", address,
	               field_text_or(answer, "host_key_type", ""));
	rich_addf(out, FACE_KEY, "  %s", test->fingerprint);
	rich_newline(out);
	strlist_split(&art, field_text_or(answer, "randomart", ""), "\n");
	for (size_t i = 0; i < art.len; i++) {
		rich_addf(out, FACE_TEXT, "  %s", art.items[i]);
		rich_newline(out);
	}
	rich_paragraph(
		out, FACE_TEXT,
		"No credential has been sent. To compare, run this on the VM's own console:");
	add_verify_command(out, answer);
	strlist_free(&art);
	free(address);
}

static void stop_at_mismatch(struct view *view, const json_t *answer)
{
	struct rich *out = &view->text;
	const char *name = field_text_or(answer, "name", view_name(view));

	begin_page(view, "STOP: host key mismatch on");
	view->alarming = true;
	rich_newline(out);
	rich_paragraph(out, FACE_ALERT, " THE HOST KEY OF %s HAS CHANGED ", name);
	rich_newline(out);
	rich_paragraph(out, FACE_TEXT,
	               "Someone may be intercepting the connection, or the host was rebuilt. No "
	               "credential was sent, and nothing will run there.");
	rich_newline(out);
	render_detail(out, "Expected", answer, "expected_fingerprint", render_field);
	render_detail(out, "Presented", answer, "fingerprint", render_field);
	rich_newline(out);
	rich_paragraph(out, FACE_TEXT,
	               "Find out why. On the VM's own console, this prints its real key:");
	add_verify_command(out, answer);
	rich_newline(out);
	rich_paragraph(
		out, FACE_TEXT,
		"If the change was intended, an administrator can unpin %s and Test it again.",
		name);
}

static void finish(struct view *view, json_t *vm)
{
	struct console *console = view->console;
	bool was_first = ((struct test *)view->state)->fingerprint;
	char *summary = xasprintf(
		"%s is ok%s: %s.", view_name(view), was_first ? ", and its host key is pinned" : "",
		field_text_or(json_object_get(vm, "facts"), "os", "unknown system"));

	console_close(view);
	json_object_del(vm, "run");
	json_object_del(vm, "duration_ms");
	vms_put(console->panes[PANE_VMS], vm);
	/* A newcomer goes on to a first command; an administrator, to the next VM. */
	if (was_first && console_may(console, PERM_EXEC) && guide_is_needed(console)) {
		prompt_note(console, summary);
		console_focus(console, PANE_RUN);
	} else {
		console_say(console, FACE_OK, "%s", summary);
	}
	free(summary);
}

static void take_answer(void *owner, const struct message *message)
{
	struct view *view = owner, *parent = view->parent;

	if (is_round(parent) && message_ends_call(message))
		round_amend(parent, view_name(view), message);
	if (is_round(parent) && message->type == MESSAGE_REPLY) {
		console_close(view);
		round_continue(parent);
	} else if (message->type == MESSAGE_REPLY) {
		finish(view, message->json);
	} else if (message->type != MESSAGE_FAILURE) {
		return;
	} else if (field_is(message->json, "reason", "host_key_unconfirmed")) {
		ask_about_key(view, message->json);
	} else if (field_is(message->json, "reason", "host_key_mismatch")) {
		stop_at_mismatch(view, message->json);
	} else {
		begin_page(view, "Test failed on");
		rich_paragraph(&view->text, FACE_ERROR, "%s", message_problem(message));
	}
}

static void send_test(struct view *view)
{
	struct test *test = view->state;
	char *address = format_text(format_address, view->subject, "user");

	begin_page(view, "Testing");
	/* Until the answer comes, keys have nowhere to go but Cancel. */
	view->contexts = IN_WAITING;
	rich_paragraph(&view->text, FACE_TEXT, "Connecting to %s...", address);
	view_call(view, "vm.test",
	          json_pack("{ssss*ss*}", "name", view_name(view), "fingerprint", test->fingerprint,
	                    "ticket", view->console->ticket),
	          take_answer);
	free(address);
}

/* A whole line of ssh-keygen -l will do, as will the digest without its "SHA256:". */
static bool confirms(const char *answer, const char *fingerprint)
{
	const char *colon = strchr(fingerprint, ':');
	struct strlist words = {0};

	strlist_split(&words, answer, " \t\n");

	bool ok = (words.len == 1 && strcasecmp(words.items[0], "yes") == 0) ||
	          strlist_has(&words, fingerprint) || (colon && strlist_has(&words, colon + 1));

	strlist_free(&words);
	return ok;
}

static void accept_answer(struct view *view)
{
	struct test *test = view->state;
	const char *answer = editor_text(&test->answer);

	if (!view->input || strcasecmp(answer, "no") == 0) {
		console_close(view);
	} else if (confirms(answer, test->fingerprint)) {
		send_test(view);
	} else {
		replace_string(
			&view->problem,
			strstr(answer, "SHA256:")
				? "That is NOT the key that this host presents. Find out why first."
				: "Type the whole word yes, or paste the fingerprint.");
		editor_set(&test->answer, "");
	}
}

static bool drop_unseen_keys(struct view *view, const struct key *key)
{
	if (view->input && key->code == K_PASTE && !strstr(key->text, "SHA256:") && key->len < 40) {
		replace_string(&view->problem,
		               "Only a fingerprint can be pasted. Type yes yourself.");
		return true;
	}
	return view->input && !view->drawn;
}

static int test_height(struct view *view, int width)
{
	return pager_measure(&view->pager, width) + (view->input ? 2 : 0);
}

static void test_draw(struct view *view, struct rect area)
{
	if (view->input) {
		struct rect line = rect_take_bottom(&area, 1);

		draw_text(&line, FACE_TITLE,
		          line.width < 60 ? "Type yes: " : "Type yes, or paste the fingerprint: ");
		editor_draw(view->input, line, true, NULL);
	}
	pager_draw(&view->pager, area);
}

static void test_close(struct view *view)
{
	struct test *test = view->state;

	editor_free(&test->answer);
	free(test->fingerprint);
}

static const struct view_type test_view = {
	.needs = PERM_REGISTER,
	.state_size = sizeof(struct test),
	.open = send_test,
	.close = test_close,
	.draw = test_draw,
	.height = test_height,
	.key_pressed = drop_unseen_keys,
	.accept = accept_answer,
};

static void confirm_key(struct console *console, const char *name)
{
	json_t *vm = list_find(&console->panes[PANE_VMS]->list, name);

	if (vm)
		console_open(console, &test_view, json_incref(vm));
}

void vm_test(struct view *view)
{
	static const struct round_type testing = {"vm.test", "Test of", "ok", confirm_key};
	json_t *vms = vms_chosen(view), *calls = json_array(), *vm;
	size_t index;

	json_array_foreach (vms, index, vm)
		json_array_append_new(calls,
		                      json_pack("{sO ss*}", "name", json_object_get(vm, "name"),
		                                "ticket", view->console->ticket));
	if (json_array_size(vms) > 1)
		round_open(view->console, &testing, json_incref(calls));
	else if (json_array_size(vms))
		console_open(view->console, &test_view, json_incref(json_array_get(vms, 0)));
	json_decref(calls);
	json_decref(vms);
}
