#include "ui/shells.h"

#include <stdlib.h>
#include <string.h>

#include "ui/app.h"
#include "ui/job.h"
#include "ui/views/views.h"

enum {
	LINES_LEFT_BEHIND = 200
};

const char *shell_target(const struct shell *shell)
{
	return field_text_or(shell->params, "name", "");
}

bool shell_is_over(const struct shell *shell)
{
	return !shell->follower.active;
}

bool shell_is_held(const struct shell *shell)
{
	return shell->follower.active && shell->follower.held;
}

void shell_explain_end(const struct shell *shell, struct rich *out)
{
	if (shell->follower.results)
		render_verdict_line(out, shell->follower.run);
	else
		rich_adds(out, FACE_ERROR, shell->follower.failure.message);
}

/* A program that asks questions and reads no answers must not fill our memory. */
static void send_input(struct shell *shell)
{
	struct buf *input = emulator_input(shell->emulator);
	bool has_room = !shell->link.is_open || shell_link_wants_keys(&shell->link);

	if (input->len && has_room && !shell_is_over(shell))
		shell_link_keys(&shell->link, input->data, input->len);
	buf_truncate(input, 0);
}

static bool exchange(struct shell *shell)
{
	struct buf output = SECRET_BUF;
	bool had_output = shell_link_exchange(&shell->link, &output);

	emulator_write(shell->emulator, buf_str(&output), output.len);
	buf_free(&output);
	send_input(shell);
	shell->console->shells.has_output |= had_output && shell->viewer;
	return had_output;
}

static void report_end(struct shell *shell)
{
	struct rich *message = &shell->console->message;

	rich_free(message);
	rich_hang(message, true);
	rich_addf(message, FACE_WARNING, "The shell on %s has ended: ", shell_target(shell));
	shell_explain_end(shell, message);
}

static void report_start(struct shell *shell)
{
	struct rich *message = &shell->console->message;

	rich_free(message);
	rich_addf(message, FACE_OK, "The shell on %s is open. ", shell_target(shell));
	hint_add(message, shell->console, "{shell-return} shows it.");
	shell_make_latest(shell);
}

static void show_state(const struct shell *shell)
{
	if (shell_is_over(shell))
		shell_explain_end(shell, job_restate(shell->line));
	else if (shell_is_held(shell))
		job_restate_held(shell->line, shell->follower.approval);
	else
		rich_adds(job_restate(shell->line), FACE_ACCENT,
		          shell->link.is_open ? "open in a shell" : "opening a shell");
	rich_newline(&shell->line->footer);
}

static void add_line(struct shell *shell)
{
	struct buf command = {0};

	field_bytes(shell->params, "command", &command);
	if (!command.len)
		buf_adds(&command, field_bool(shell->params, "write") ? "shell --write" : "shell");
	shell->line = prompt_add_line(shell->console, shell_target(shell), command.data);
	show_state(shell);
	buf_free(&command);
}

static void take_message(void *owner, const struct message *message)
{
	struct shell *shell = owner;
	bool was_held = shell->follower.held;
	struct run_event event = run_follower_take(&shell->follower, message);

	/* Nobody means what they typed ahead for a shell that opens minutes later. */
	if (event.newly_held)
		buf_truncate(&shell->link.keys, 0);
	/* After a failure, the connection may be gone. */
	if (event.type != RUN_EVENT_FAILED) {
		shell_link_take(&shell->link, message);
		while (exchange(shell) && shell_is_over(shell))
			continue;
	}
	show_state(shell);
	if (shell->viewer) {
		shell->changed(shell->viewer);
	} else if (shell_is_over(shell)) {
		report_end(shell);
		shell_finish(shell);
	} else if (was_held && field_is(event.request, "state", "approved")) {
		report_start(shell);
	}
}

static bool can_start(struct console *console)
{
	if (!console->online)
		console_say(console, FACE_ERROR,
		            "The service is not connected. Try again once it is.");
	else if (console->shells.count == MAX_SHELLS)
		console_say(console, FACE_ERROR, "This console has %d shells open. End one first.",
		            MAX_SHELLS);
	return console->online && console->shells.count < MAX_SHELLS;
}

struct shell *shell_start(struct console *console, json_t *params)
{
	if (!can_start(console)) {
		json_decref(params);
		return NULL;
	}

	struct shell *shell = xmalloc(sizeof(*shell));
	struct rect screen = terminal_area();

	*shell = (struct shell){.console = console,
	                        .params = json_copy(params),
	                        .emulator = emulator_new(screen.height - 1, screen.width)};
	set_text(params, "term", EMULATOR_TERM);
	set_int(params, "rows", emulator_size(shell->emulator).height);
	set_int(params, "columns", emulator_size(shell->emulator).width);
	set_bool(params, "wait", true);
	run_follower_begin(&shell->follower, params, RUN_OUTPUT_LIVE);

	struct calls *calls = &console->link.calls;

	shell_link_begin(&shell->link, calls->client,
	                 calls_start(calls, SHELL_METHOD, params, take_message, shell));
	console->shells.open[console->shells.count++] = shell;
	add_line(shell);
	return shell;
}

static void unlist(struct shell *shell)
{
	struct shells *shells = &shell->console->shells;
	size_t kept = 0;

	for (size_t i = 0; i < shells->count; i++)
		if (shells->open[i] != shell)
			shells->open[kept++] = shells->open[i];
	shells->count = kept;
}

void shell_make_latest(struct shell *shell)
{
	struct shells *shells = &shell->console->shells;

	unlist(shell);
	shells->open[shells->count++] = shell;
}

void shell_interrupt(struct shell *shell)
{
	calls_interrupt(&shell->console->link.calls, shell);
}

void shell_free(struct shell *shell)
{
	shell_interrupt(shell);
	calls_forget(&shell->console->link.calls, shell);
	unlist(shell);
	shell_link_clear(&shell->link);
	run_follower_clear(&shell->follower);
	emulator_free(shell->emulator);
	json_decref(shell->params);
	free(shell);
}

void shell_finish(struct shell *shell)
{
	emulator_take_last_lines(shell->emulator, LINES_LEFT_BEHIND, &shell->line->output);
	shell->line->is_kept = false;
	shell_free(shell);
}

void shell_press(struct shell *shell, const struct key *key)
{
	if (shell->link.is_open && !shell_link_wants_keys(&shell->link)) {
		console_say(shell->console, FACE_WARNING,
		            "The shell is not reading its input, so that key was dropped.");
		return;
	}
	shell->was_typed_in = true;
	emulator_press(shell->emulator, key);
	send_input(shell);
}

void shell_fit(struct shell *shell, struct rect area)
{
	if (shell_is_over(shell) || !emulator_resize(shell->emulator, area.height, area.width))
		return;

	struct rect size = emulator_size(shell->emulator);

	shell_link_resize(&shell->link, (uint16_t)size.height, (uint16_t)size.width);
}

size_t shells_prepare(const struct shells *shells, struct pollfd *wanted)
{
	size_t count = 0;

	for (size_t i = 0; i < shells->count; i++)
		if (!shell_is_over(shells->open[i]))
			wanted[count++] = shell_link_pollfd(&shells->open[i]->link);
	return count;
}

bool shells_work(struct shells *shells)
{
	bool is_visible = false;

	for (size_t i = 0; i < shells->count; i++)
		if (!shell_is_over(shells->open[i]) && exchange(shells->open[i]))
			is_visible |= shells->open[i]->viewer != NULL;
	return is_visible;
}

void shells_free(struct shells *shells)
{
	for (size_t i = shells->count; i--;)
		shell_free(shells->open[i]);
}
