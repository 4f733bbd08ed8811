#include "cli/sandbox_view.h"

#include "base/clock.h"
#include "base/text.h"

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
