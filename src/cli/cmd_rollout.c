#include <stdlib.h>

#include "cli/cli.h"
#include "cli/output.h"
#include "cli/view.h"
#include "client/present/rollout.h"

static void show_progress(const json_t *progress)
{
	char *text = format_text(format_rollout, progress, NULL);

	say("%s", text);
	if (rollout_is_paused(progress))
		say_about(progress, "To go on: sandboxvm runs resume {run}\n"
		                    "To end it: sandboxvm runs cancel {run}");
	free(text);
}

#define PAUSE \
	.summary = "Start a change on no further VM for now", \
	.details = "ID is that of any of its runs, or of its request. What has started goes on, " \
		   "with its check. For the requester or an approver.", \
	.show = show_progress, .request = "runs.pause"
#define RESUME \
	.summary = "Let a paused change go on", .show = show_progress, .request = "runs.resume"

const struct command rollout_commands[] = {
	{
		.name = "runs pause",
		.example = "runs pause 41\nruns pause a-7k2q",
		.operands = {{"ID", .param = "id", .complete = COMPLETE_RUN}},
		PAUSE,
	},
	{
		.name = "runs resume",
		.example = "runs resume 41",
		.operands = {{"ID", .param = "id", .complete = COMPLETE_RUN}},
		RESUME,
	},
	{
		.name = "approvals pause",
		.example = "approvals pause a-7k2q",
		.operands = {{"ID", .param = "id", .complete = COMPLETE_REQUEST}},
		PAUSE,
	},
	{
		.name = "approvals resume",
		.example = "approvals resume a-7k2q",
		.operands = {{"ID", .param = "id", .complete = COMPLETE_REQUEST}},
		RESUME,
	},
	{0},
};
