#include "cli/sandbox_view.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/relay.h"

const struct argument timer_options[] = {
	{"--idle", "TIME", ARG_TEXT,
         .help = "Suspend after this long without use, or never (at first 30m)"},
	{"--delete-after", "TIME", ARG_TEXT,
         .help = "Delete after this long suspended, or never (at first never)"},
	{0},
};

const struct argument group_filter_options[] = {
	{"--group", "GROUP", ARG_TEXT, "group", .help = "Only those of this group",
         .complete = COMPLETE_GROUP},
	{0},
};

enum style format_box_state(struct buf *out, const json_t *box, const char *key)
{
	if (field_bool(box, "halted")) {
		buf_adds(out, "halted");
		return STYLE_WARNING;
	}
	format_value(out, box, key);
	if (field_bool(box, "halt_pending")) {
		buf_adds(out, ", not halted");
		return STYLE_WARNING;
	}
	if (field_given(box, "suspend_mode"))
		buf_addf(out, " (%s)", field_text_or(box, "suspend_mode", ""));
	return field_is(box, key, "running")     ? STYLE_GOOD
	       : field_is(box, key, "suspended") ? STYLE_FAINT
	                                         : STYLE_WARNING;
}

static void add_limits(struct buf *out, const json_t *enforces, bool enforced)
{
	static const char *const limits[] = {"cpu", "memory", "processes", "disk"};
	const char *separator = "";

	for (size_t i = 0; i < ARRAY_LEN(limits); i++)
		if (field_bool(enforces, limits[i]) == enforced) {
			buf_addf(out, "%s%s", separator, limits[i]);
			separator = ", ";
		}
}

enum style format_enforced(struct buf *out, const json_t *object, const char *key)
{
	add_limits(out, json_object_get(object, key), true);
	return STYLE_PLAIN;
}

enum style format_unenforced(struct buf *out, const json_t *object, const char *key)
{
	add_limits(out, json_object_get(object, key), false);
	return STYLE_WARNING;
}

enum style format_timer(struct buf *out, const json_t *object, const char *key)
{
	int64_t seconds = field_int(object, key, 0);

	buf_adds(out, seconds ? duration_format(seconds * 1000).text : "never");
	return STYLE_PLAIN;
}

static bool timer_read(struct cli *cli, const char *option, const char *param)
{
	const char *text = cli_text(cli, option);
	int64_t ms = 0;

	if (!text)
		return true;
	if (!text_equal(text, "never") && !duration_parse(text, &ms, &cli->error))
		return cli_invalid(cli, "%s: %s", option, cli->error.message);
	set_int(cli->params, param, (ms + 999) / 1000);
	return true;
}

bool timers_read(struct cli *cli)
{
	return timer_read(cli, "--idle", "idle_seconds") &&
	       timer_read(cli, "--delete-after", "delete_after_seconds");
}

static bool pass_progress(struct cli *cli UNUSED, void *relay, const struct message *message)
{
	relay_write(relay, message->data, message->len);
	return true;
}

bool request_with_progress(struct cli *cli, void (*show)(const json_t *reply))
{
	struct relay relay = {.stream = STREAM_ERR};
	json_t *reply =
		cli_request(cli, &(struct listener){.output = pass_progress, .context = &relay});
	bool ok = reply;

	relay_finish(&relay);
	if (ok)
		cli_present(cli, reply, show);
	json_decref(reply);
	return ok;
}

void show_image_added(const json_t *image)
{
	const char *name = field_text_or(image, "name", ""),
		   *group = field_text_or(image, "group", "");

	say("The group %s has the image %s.", group, name);
	say("Next: sandboxvm box create NAME --group %s --image %s", group, name);
}
