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
	if (!timer_read(cli, "--idle", "idle_seconds"))
		return false;
	return timer_read(cli, "--delete-after", "delete_after_seconds");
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
