/* The tools for pull requests. */
#include "mcp/run_result.h"
#include "mcp/schema.h"
#include "mcp/tool.h"

#define DIRECTORY \
	"directory", "string", .description = "The clone; by default the only one in /workspace"
#define REPOSITORY \
	"repository", "string", .description = "OWNER/NAME or a URL; by default the clone's origin"
#define FIXES \
	"fixes", "array", \
		.description = "What this fixes, for the description and the history: run:41 for " \
			       "a run, report:42 for a catalog report's run, #7 for an issue, or " \
			       "a ticket's name or URL"
#define JUSTIFICATION \
	"justification", "string", \
		.description = "A word to the approver; the forge never gets it", .param = "why"

static const struct property propose_input[] = {
	{"title", "string", "One line that says what changes", .required = true},
	{"description", "string",
         .description = "The fault, the fix and your evidence, in "
                        "Markdown. Put no secret in it."},
	{FIXES},
	{"draft", "boolean", .description = "Open it as a draft"},
	{"branch", "string",
         .description = "A branch of the clone that the forge doesn't have yet; by default "
                        "the current one"},
	{"base", "string",
         .description = "The branch to merge into; by default the repository's main one"},
	{DIRECTORY},
	{REPOSITORY},
	{JUSTIFICATION},
	{0},
};

static const struct property update_input[] = {
	{"number", "integer", "The pull request; by default that of branch", .minimum = 1},
	{"branch", "string", .description = "By default the clone's current one"},
	{"title", "string", .description = "A new title"},
	{"description", "string", .description = "A new description, in place of the old"},
	{"draft", "boolean", .description = "True for a draft, false for ready for review"},
	{FIXES},
	{"push", "boolean",
         .description = "By default the branch's new commits go too, if it has any. False "
                        "leaves them out."},
	{DIRECTORY},
	{REPOSITORY},
	{JUSTIFICATION},
	{0},
};

static void start(struct task *task)
{
	json_t *params = tool_params(task);

	set_int(params, "patience_ms", task->server->call_limit_ms * 4 / 5);
	tracked_run_start(task, task->tool->request, params);
}

const struct tool pull_tools[] = {
	{
		.name = "pr_propose",
		.title = "Propose a pull request",
		.description =
			"Ask to push a branch of your workspace and open a pull request; git push "
			"can't. First clone, make a branch (git switch -c) and commit: what is not "
			"committed stays behind. A person always reads the commits and the diff, "
			"and only that commit goes out. Then vm_wait gives the link, or the "
			"denial. If it fails half-way, call it again: that makes no second one.",
		.input = propose_input,
		RETURNS_A_RUN,
		.is_offered = tool_needs_workspace,
		.gated = true,
		.request = "pulls.propose",
		.start = start,
	},
	{
		.name = "pr_update",
		.title = "Update a pull request",
		.description =
			"Ask to change an open pull request that pr_propose opened for you: push "
			"the commits that you added to its branch, or change its title, "
			"description or draft state. What was pushed can't be amended or rebased. "
			"A person always approves it first; then vm_wait gives the result.",
		.input = update_input,
		RETURNS_A_RUN,
		.is_offered = tool_needs_workspace,
		.gated = true,
		.request = "pulls.update",
		.start = start,
	},
	{0},
};
