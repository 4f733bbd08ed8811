/* The ways into a shell: keys on a VM, `shell` at the prompt, and a line that needs a terminal. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "protocol/target.h"
#include "ui/needs_terminal.h"
#include "ui/views/dialog.h"
#include "ui/views/files.h"
#include "ui/views/form.h"
#include "ui/views/shell.h"
#include "ui/views/views.h"

enum {
	REASON,
	DURATION,
	BREAK_GLASS,
};

static bool check_reason(UNUSED struct view *form, const char *text, struct error *err)
{
	if (!text[strspn(text, " ")])
		return failure(err, REASON_INVALID, "A write shell needs a reason.");
	return true;
}

static bool may_break_glass(struct view *form)
{
	return console_may(form->console, PERM_ADMIN);
}

static void submit_write(struct view *form)
{
	struct console *console = form->console;
	struct error unused;
	int64_t ms;

	/* The form keeps the reason until the service is back. */
	if (!console->online)
		return;

	json_t *params = json_copy(form->subject);

	set_text(params, "why", form_get(form, REASON));
	if (duration_parse(form_get(form, DURATION), &ms, &unused))
		set_int(params, "seconds", (ms + 999) / 1000);
	if (form_is(form, BREAK_GLASS, "yes"))
		set_bool(params, "break_glass", true);
	console_close(form);
	shell_open(console, params);
}

/* Takes over params. */
static void ask_for_write(struct console *console, json_t *params)
{
	static const struct form_field fields[] = {
		[REASON] = {"Reason", FIELD_TEXT, NULL,
	                    "Why you need to change things. An approver reads it, and History "
	                    "keeps it.",
	                    check_reason, NULL},
		[DURATION] =
			{"For", FIELD_TEXT, NULL,
	                 "Such as 10m, after which the shell is ended. Blank takes the default.",
	                 form_check_duration, NULL},
		[BREAK_GLASS] =
			{"Break glass", FIELD_CHOICE, "no|yes",
	                 "For an emergency with nobody awake: it opens without approval, is "
	                 "announced, and stays flagged until someone else reviews it.",
	                 NULL, may_break_glass},
	};
	static const struct form_type write_form = {fields, ARRAY_LEN(fields), submit_write};
	const char *command = field_text(params, "command");
	char *title = xasprintf("A write shell on %s%s%s", field_text_or(params, "name", ""),
	                        command ? " for: " : "", command ? command : "");

	set_bool(params, "write", true);
	form_open(console, &write_form, title, params);
	free(title);
}

static json_t *naming(const char *target)
{
	return json_pack("{ss}", "name", target);
}

bool vm_can_have_shell(struct view *view)
{
	return vm_is_enabled(view) && vm_is_pinned(view);
}

void vm_open_shell(struct view *view)
{
	if (!shell_resume(view->console, view_name(view), false))
		shell_open(view->console, naming(view_name(view)));
}

void vm_open_write_shell(struct view *view)
{
	if (!shell_resume(view->console, view_name(view), true))
		ask_for_write(view->console, naming(view_name(view)));
}

/* An offer's subject is the parameters of its shell. */
static const struct terminal_use *use_of(const struct view *offer)
{
	return offer->state;
}

/* A sandbox, or a VM that is not strict, has no read-only shell. */
static bool is_unguarded(const struct view *offer)
{
	const char *name = field_text_or(offer->subject, "name", "");
	const json_t *vm = list_find(&offer->console->panes[PANE_VMS]->list, name);

	return text_starts_with(name, BOX_PREFIX) || json_is_false(json_object_get(vm, "strict"));
}

static bool can_edit_here(struct view *view)
{
	const char *name = field_text_or(view->subject, "name", "");

	return use_of(view)->file && is_unrestricted(view) && !text_starts_with(name, BOX_PREFIX);
}

bool offer_has_read_only(struct view *view)
{
	const struct terminal_use *use = use_of(view);

	return use->need != NEEDS_WRITE_SHELL && !use->sudo && !is_unguarded(view);
}

bool offer_has_write(struct view *view)
{
	return !is_unguarded(view) || can_edit_here(view);
}

static void take_offer(struct view *view, bool write)
{
	struct console *console = view->console;

	if (!decision_is_deliberate(view))
		return;

	json_t *params = json_incref(view->subject);

	console_close(view);
	if (write)
		ask_for_write(console, params);
	else
		shell_open(console, params);
}

void offer_read_only(struct view *view)
{
	take_offer(view, false);
}

void offer_write(struct view *view)
{
	take_offer(view, true);
}

static void edit_here(struct view *view)
{
	struct console *console = view->console;
	struct terminal_use *use = view->state;

	if (!decision_is_deliberate(view))
		return;

	char *vm = xstrdup(field_text(view->subject, "name")), *file = xstrdup(use->file);
	bool sudo = use->sudo;
	struct buf typed = {0};

	field_bytes(view->subject, "command", &typed);
	console_close(view);
	file_edit_open(console, vm, file, prompt_directory(console, vm), sudo, typed.data);
	buf_free(&typed);
	free(file);
	free(vm);
}

void offer_accept(struct view *view)
{
	if (can_edit_here(view))
		edit_here(view);
	else
		take_offer(view, use_of(view)->need != NEEDS_READING_SHELL && !is_unguarded(view));
}

static void add_choice(struct view *view, const char *key, const char *words)
{
	struct rich *out = &view->text;
	struct rich name = {0};

	hint_add(&name, view->console, key);
	rich_adds(out, FACE_TEXT, "  ");
	rich_append(out, &name);
	rich_addf(out, FACE_TEXT, "%*s", max_int(1, 7 - rich_width(&name)), "");
	rich_paragraph(out, FACE_TEXT, "%s", words);
	rich_free(&name);
}

static void describe_offer(struct view *view, const char *line)
{
	static const char write[] = "Run it in a write shell, which may need approval";
	const struct terminal_use *use = use_of(view);
	struct rich *out = &view->text;

	rich_addf(out, FACE_ACCENT, "%s $ ", field_text_or(view->subject, "name", ""));
	rich_hang(out, false);
	rich_adds(out, FACE_COMMAND, line);
	rich_newline(out);
	if (use->why && !is_unguarded(view))
		dialog_say(view, "Nothing was sent. %s.", use->why);
	else
		dialog_say(view, "Nothing was sent.");
	rich_newline(out);
	if (can_edit_here(view)) {
		add_choice(view, "{offer-accept}",
		           "Edit the file in your own editor, and send the change");
		add_choice(view, "{offer-write}", write);
		if (offer_has_read_only(view))
			add_choice(view, "{offer-read-only}", "Run it in a read-only shell");
	} else if (is_unguarded(view)) {
		add_choice(view, "{offer-accept}",
		           "Run it in a shell, which can change things there");
	} else if (use->need == NEEDS_READING_SHELL) {
		add_choice(view, "{offer-accept}", "Run it in a read-only shell");
		add_choice(view, "{offer-write}", write);
	} else {
		add_choice(view, "{offer-accept}", write);
		if (offer_has_read_only(view))
			add_choice(view, "{offer-read-only}", "Run it in a read-only shell");
	}
}

static int offer_height(struct view *view, int width)
{
	return pager_measure(&view->pager, width);
}

static void offer_close(struct view *view)
{
	free(use_of(view)->file);
}

static const struct view_type offer_view = {
	.title = "This needs a terminal",
	.contexts = IN_OFFER,
	.needs = PERM_EXEC,
	.state_size = sizeof(struct terminal_use),
	.close = offer_close,
	.height = offer_height,
};

/* Takes over use. */
static void offer(struct console *console, const char *target, const char *line,
                  struct terminal_use use)
{
	json_t *params = naming(target);

	if (!use.is_bare_shell)
		set_bytes(params, "command", line, strlen(line));

	struct view *view = console_open(console, &offer_view, params);

	*(struct terminal_use *)view->state = use;
	describe_offer(view, line);
}

static void open_typed(struct console *console, const char *target, const struct shell_line *typed)
{
	/* A sandbox has only one kind. */
	bool write = typed->write && !text_starts_with(target, BOX_PREFIX);

	if (shell_resume(console, target, write))
		return;

	json_t *params = naming(target);

	if (typed->why)
		set_text(params, "why", typed->why);
	if (typed->seconds)
		set_int(params, "seconds", typed->seconds);
	set_bool(params, "write", write);
	if (write && !typed->why)
		ask_for_write(console, params);
	else
		shell_open(console, params);
}

static bool is_one_target(struct console *console, const char *targets)
{
	if (*targets && !strpbrk(targets, ",@"))
		return true;
	console_say(console, FACE_ERROR,
	            "Not sent: that needs a terminal, and so one VM. Name it, as in @web1.");
	return false;
}

bool shell_foresee_line(struct rich *out, const char *line)
{
	struct terminal_use use = terminal_use_of(line);
	struct shell_line typed;
	struct error unused;

	shell_line_read(line, &typed, &unused);
	if (typed.is_shell)
		rich_addf(out, FACE_MUTED, " opens a %sshell ", typed.write ? "write " : "");
	else if (use.need != NEEDS_NO_TERMINAL)
		rich_adds(out, FACE_MUTED, " needs a terminal, so a shell will be offered ");
	free(typed.why);
	free(use.file);
	return typed.is_shell || use.need != NEEDS_NO_TERMINAL;
}

enum line_taken shell_take_line(struct console *console, const char *targets, const char *line)
{
	struct terminal_use use = terminal_use_of(line);
	struct shell_line typed;
	struct error err;
	enum line_taken taken = LINE_TAKEN;

	if (!shell_line_read(line, &typed, &err)) {
		console_say(console, FACE_ERROR, "%s", err.message);
		taken = LINE_TO_MEND;
	} else if (!typed.is_shell && use.need == NEEDS_NO_TERMINAL) {
		taken = LINE_NOT_TAKEN;
	} else if (!is_one_target(console, targets)) {
		taken = LINE_TO_MEND;
	} else if (typed.is_shell) {
		open_typed(console, targets, &typed);
	} else {
		offer(console, targets, line, use);
		use.file = NULL;
	}
	free(use.file);
	free(typed.why);
	return taken;
}
