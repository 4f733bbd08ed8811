/* Plays a shell's recording, or watches one that is still open. The subject is its run. */
#include <sys/param.h>

#include "base/clock.h"
#include "ui/recording.h"
#include "ui/views/dialog.h"
#include "ui/views/shell.h"
#include "ui/views/views.h"

enum {
	SEEK_MS = 5000,
	LONGEST_PAUSE_MS = 2000,
	LEAST_FRAME_MS = 20,
	USUAL_SPEED = 4, /* in quarters */
	TOP_SPEED = 64,
};

struct replay {
	struct recording recording;
	bool receiving, is_whole;
	bool paused, following; /* the second shows output as it comes */
	int speed;
	int64_t moved_at; /* when the position was last brought up to date */
};

static int64_t run_id_of(const json_t *subject)
{
	const json_t *runs = json_object_get(subject, "runs");

	/* A request has runs, and an id that is no number. */
	return runs ? json_integer_value(json_array_get(runs, 0)) : field_int(subject, "id", 0);
}

bool replay_is_possible(struct view *view)
{
	const json_t *subject = view_subject(view);

	if (!field_is(subject, "kind", "shell") || field_is(subject, "status", "blocked"))
		return false;
	return run_id_of(subject) && !field_bool(subject, "redacted");
}

bool replay_is_live(struct view *view)
{
	return field_is(view->subject, "status", "running");
}

bool replay_can_be_ended(struct view *view)
{
	if (!replay_is_live(view))
		return false;
	return console_may(view->console, PERM_APPROVE) ||
	       field_is(view->subject, "user", console_user(view->console));
}

static bool is_at_end(const struct replay *replay)
{
	return replay->is_whole && recording_next_ms(&replay->recording) < 0;
}

static void take_event(void *owner, const struct message *message)
{
	struct view *view = owner;
	struct replay *replay = view->state;

	if (message->type == MESSAGE_ITEM)
		recording_add(&replay->recording, message->json);
	view_note_failure(view, message);
	replay->receiving = !message_ends_call(message);
	replay->is_whole = message->type == MESSAGE_REPLY;
}

static void take_run(void *owner, const struct message *message)
{
	struct view *view = owner;
	struct replay *replay = view->state;

	if (!view_take_subject(view, message) || replay->receiving || replay->is_whole)
		return;
	recording_free(&replay->recording);
	replay->receiving = true;
	replay->following = replay_is_live(view);
	view_call(view, "runs.replay",
	          json_pack("{sIsb}", "id", (json_int_t)run_id_of(view->subject), "live", true),
	          take_event);
}

static void replay_refresh(struct view *view)
{
	view_call(view, "runs.get", json_pack("{sI}", "id", (json_int_t)run_id_of(view->subject)),
	          take_run);
}

static void replay_event(struct view *view, const json_t *event)
{
	json_t *run = json_object_get(event, "run");

	if (field_int(run, "id", 0) != run_id_of(view->subject))
		return;
	json_decref(view->subject);
	view->subject = json_incref(run);
	if (field_bool(run, "redacted"))
		recording_free(&((struct replay *)view->state)->recording);
}

/* Moves on by the time since the last frame, and asks for the next one. */
static void play(struct view *view)
{
	struct replay *replay = view->state;
	struct recording *recording = &replay->recording;
	int64_t now = clock_steady_ms(), next = recording_next_ms(recording);
	int64_t position = recording->position_ms;

	if (replay->following)
		position = INT64_MAX;
	else if (!replay->paused && replay->moved_at)
		position = MAX(position + (now - replay->moved_at) * replay->speed / USUAL_SPEED,
		               next - LONGEST_PAUSE_MS);
	recording_seek(recording, position);
	next = recording_next_ms(recording);
	replay->moved_at = replay->paused || next < 0 ? 0 : now;
	if (!replay->paused && next < 0 && recording->count)
		replay->following = replay_is_live(view);
	if (!replay->moved_at)
		return;

	int64_t wait_ms = MIN(next - recording->position_ms, 1000) * USUAL_SPEED / replay->speed;

	console_wake_in(view->console, MAX(wait_ms, LEAST_FRAME_MS));
}

static void replay_draw(struct view *view, struct rect area)
{
	struct replay *replay = view->state;

	play(view);
	emulator_draw(replay->recording.emulator, area, view_has_keys(view));
}

static void add_moment(struct rich *out, int64_t ms)
{
	rich_addf(out, FACE_HEADER, "%lld:%02lld", (long long)ms / 60000,
	          (long long)ms / 1000 % 60);
}

static void replay_caption(struct view *view, struct rich *out)
{
	const struct replay *replay = view->state;
	const struct recording *recording = &replay->recording;
	struct rect size = emulator_size(recording->emulator);

	render_shell_mode(out, view->subject);
	rich_addf(out, FACE_HEADER, " %s %s %s ", SYMBOL_DOT,
	          field_text_or(view->subject, "user", ""), SYMBOL_DOT);
	if (replay->following && replay_is_live(view)) {
		rich_adds(out, FACE_HEADER, "live");
	} else if (is_at_end(replay)) {
		rich_adds(out, FACE_HEADER, "ended ");
		add_moment(out, recording->position_ms);
	} else {
		add_moment(out, recording->position_ms);
		rich_adds(out, FACE_HEADER, "/");
		add_moment(out, recording_length_ms(recording));
		if (replay->paused)
			rich_adds(out, FACE_HEADER, " paused");
		else if (replay->speed != USUAL_SPEED)
			rich_addf(out, FACE_HEADER, " %gx", (double)replay->speed / USUAL_SPEED);
	}
	/* Some of what was on their screen is not on ours. */
	if (size.width > view->area.width || size.height > view->area.height + 1) {
		rich_adds(out, FACE_HEADER, " ");
		rich_addf(out, FACE_ALERT, "cut from %dx%d", size.width, size.height);
	}
}

static void replay_hint(struct view *view, struct rich *out)
{
	const char *words =
		"{replay-pause} pause  {replay-back} seek  {replay-faster} speed  {help} help";

	if (is_at_end(view->state))
		words = "{replay-pause} again  {replay-back} seek  {back} back  {help} help";
	else if (replay_can_be_ended(view))
		words = "{replay-end-shell} end it  {replay-pause} pause  {back} back  {help} help";
	hint_add(out, view->console, words);
}

static void replay_scroll(struct view *view, int rows)
{
	struct replay *replay = view->state;

	if (replay->recording.emulator)
		emulator_scroll(replay->recording.emulator, rows);
}

static void replay_close(struct view *view)
{
	recording_free(&((struct replay *)view->state)->recording);
}

static const struct view_type replay_view = {
	.contexts = IN_REPLAY | IN_SCROLL | IN_GLOBAL,
	.needs = PERM_LOOK,
	.state_size = sizeof(struct replay),
	.is_terminal = true,
	.close = replay_close,
	.refresh = replay_refresh,
	.event = replay_event,
	.draw = replay_draw,
	.caption = replay_caption,
	.hint = replay_hint,
	.scroll = replay_scroll,
};

void replay_open(struct view *view)
{
	json_t *subject = view_subject(view);
	json_t *run = json_object_get(subject, "runs")
	                      ? json_pack("{sI}", "id", (json_int_t)run_id_of(subject))
	                      : json_incref(subject);
	struct replay *replay = console_open(view->console, &replay_view, run)->state;

	replay->speed = USUAL_SPEED;
}

void replay_list_open_shells(struct view *view)
{
	history_show(view->console, "kind:shell status:running");
}

void replay_end_shell(struct view *view)
{
	const json_t *run = view->subject;
	json_t *params = json_pack("{sI}", "id", (json_int_t)run_id_of(run));
	struct view *dialog = dialog_confirm_request(view->console, "End this shell?",
	                                             "runs.cancel", params, "The shell has ended.");

	dialog_say(dialog, "Whatever %s runs in it on %s is stopped. They are told who ended it.",
	           field_text_or(run, "user", ""), field_text_or(run, "vm", ""));
}

static void jump(struct view *view, int64_t position_ms)
{
	struct replay *replay = view->state;

	replay->following = false;
	replay->moved_at = 0;
	recording_seek(&replay->recording, position_ms);
}

void replay_pause(struct view *view)
{
	struct replay *replay = view->state;

	if (is_at_end(replay)) {
		replay->paused = false;
		jump(view, 0);
		return;
	}
	replay->paused = !replay->paused;
	replay->following = false;
}

void replay_back(struct view *view)
{
	jump(view, ((struct replay *)view->state)->recording.position_ms - SEEK_MS);
}

void replay_forward(struct view *view)
{
	const struct recording *recording = &((struct replay *)view->state)->recording;

	jump(view, MAX(recording->position_ms + SEEK_MS, recording_next_ms(recording)));
}

void replay_to_start(struct view *view)
{
	jump(view, 0);
}

void replay_to_end(struct view *view)
{
	struct replay *replay = view->state;

	replay->paused = false;
	replay->following = true;
}

void replay_faster(struct view *view)
{
	struct replay *replay = view->state;

	replay->speed = MIN(replay->speed * 2, TOP_SPEED);
}

void replay_slower(struct view *view)
{
	struct replay *replay = view->state;

	replay->speed = MAX(replay->speed / 2, 1);
}
