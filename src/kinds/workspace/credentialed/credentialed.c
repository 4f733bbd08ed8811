#include "kinds/workspace/credentialed/credentialed.h"

#include <stdlib.h>
#include <string.h>

#include "base/io.h"
#include "base/script.h"
#include "core/policy/enter.h"
#include "kinds/box/describe.h"
#include "kinds/box/inside.h"
#include "kinds/box/owner.h"

#define CLEAN_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* Above an image's own users, and within the 65536 that a rootless engine has. */
enum {
	FIRST_UID = 20000,
	UID_COUNT = 40000,
};

static const char steps_text[] =
#include "remote/credentialed/steps.sh.inc"
	;
static const char keeper_text[] =
#include "remote/credentialed/keeper.sh.inc"
	;
static const char enter_text[] =
#include "remote/credentialed/enter.sh.inc"
	;
static const char relay_text[] =
#include "remote/credentialed/relay.sh.inc"
	;
static const char agent_git_text[] =
#include "remote/credentialed/agent_git.sh.inc"
	;
static const char agent_origin_text[] =
#include "remote/credentialed/agent_origin.sh.inc"
	;

/* The fields of struct workspace_command, while they are written. */
struct plan {
	const char *step;
	struct buf with_secret, as_agent;
};

/* Commands that run at once then can't read each other, and each one's leftovers are known. */
static unsigned next_uid(void)
{
	static unsigned count;

	if (!count)
		random_bytes(&count, sizeof(count) / 2);
	return FIRST_UID + ++count % UID_COUNT;
}

/* The workspace's user, in the group of one run. The caller frees it. */
static char *agent_in_group(unsigned gid)
{
	return xasprintf("%.*s:%u", (int)strcspn(WORKSPACE_USER, ":"), WORKSPACE_USER, gid);
}

static void write_steps(struct buf *script, const char *mark, unsigned uid, int seconds)
{
	struct buf keeper = {0};
	char *agent = agent_in_group(uid);

	script_set(&keeper, "workspace_root", WORKSPACE_ROOT);
	script_set(&keeper, "relay_text", relay_text);
	buf_adds(&keeper, keeper_text);
	script_set(script, "keeper_text", keeper.data);
	script_set(script, "clean_path", CLEAN_PATH);
	script_set(script, "agent", agent);
	script_set(script, "workspace_root", WORKSPACE_ROOT);
	script_set(script, "workspace_home", WORKSPACE_HOME);
	script_set(script, "mark", mark);
	script_set_int(script, "uid", uid);
	script_set_int(script, "seconds", seconds);
	buf_adds(script, steps_text);
	buf_free(&keeper);
	free(agent);
}

/* Only the agent's own part works among its files. */
static void add_agent_text(struct buf *script, const struct workspace_command *command,
                           const struct permit_terms *terms)
{
	struct buf text = SECRET_BUF;

	if (terms->cwd && *command->as_agent) {
		script_set(&text, "sandboxvm_start", WORKSPACE_ROOT);
		enter_write(&text, terms);
	}
	buf_adds(&text, command->as_agent);
	script_set(script, "agent_text", buf_str(&text));
	buf_free(&text);
}

void credentialed_wrap(const struct box *box, const struct workspace_command *command,
                       struct permit_terms *terms)
{
	char *mark = random_hex(12);
	struct buf script = SECRET_BUF, stop = {0};
	unsigned uid = next_uid();

	box_script_start(&script, box);
	write_steps(&script, mark, uid, terms->timeout_seconds);
	add_agent_text(&script, command, terms);
	script_call(&script, command->step, NULL);

	box_script_attach(&stop, box);
	write_steps(&stop, mark, uid, terms->timeout_seconds);
	script_call(&stop, "clean_up", NULL);
	if (*command->as_agent) {
		char *agent = agent_in_group(uid);

		inside_add_stop(&stop, agent, mark);
		free(agent);
	}
	free_wiped(terms->script);
	terms->script = buf_take(&script);
	terms->stop_script = buf_take(&stop);
	buf_truncate(&terms->input, 0);
	buf_adds(&terms->input, command->with_secret);
	free(mark);
}

/* The agent's own git does the work, so the files are its own and every option works. */
static void plan_git(struct plan *plan, const struct workspace_line *line,
                     const struct login *logins, size_t count)
{
	const char *only_url = line->url;
	struct buf patterns = {0}, as_agent = SECRET_BUF;

	plan->step = "run_git";
	login_write_broker(&plan->with_secret, logins, count, only_url);

	for (size_t i = 0; i < count; i++)
		buf_addf(&patterns, "%s%s ", only_url ? only_url : logins[i].forge->url,
		         only_url ? "" : "/*");
	script_set(&as_agent, "clean_path", CLEAN_PATH);
	script_set(&as_agent, "SANDBOXVM_URLS", buf_str(&patterns));
	buf_adds(&as_agent, agent_git_text);
	script_call_with(&as_agent, "run", line->argv.items + 1);
	script_add_sealed(&plan->as_agent, &as_agent);
	buf_free(&as_agent);
	buf_free(&patterns);
}

static void plan_cli(struct plan *plan, const struct workspace_line *line,
                     const struct login *login)
{
	plan->step = line->cli == CLI_GH ? "run_gh" : "run_cli";
	if (line->cli == CLI_GH)
		buf_adds(&plan->as_agent, agent_origin_text);
	login_write(&plan->with_secret, login);
	script_set(&plan->with_secret, "program", cli_name(line->cli));
	script_call_with(&plan->with_secret, "run", line->argv.items + 1);
}

void credentialed_adapt(struct order *order, const struct workspace_line *line,
                        const struct login *logins, size_t count)
{
	struct workspace_command *command = order->own;
	struct plan plan = {.with_secret = SECRET_BUF, .as_agent = SECRET_BUF};
	struct buf sealed = SECRET_BUF;

	buf_adds(&plan.with_secret, enter_text);
	if (line->cli == CLI_GIT)
		plan_git(&plan, line, logins, count);
	else
		plan_cli(&plan, line, logins);
	script_add_sealed(&sealed, &plan.with_secret);
	buf_free(&plan.with_secret);
	for (size_t i = 0; i < count; i++)
		strlist_add(&order->credentials, logins[i].entry->name);
	command->step = xstrdup(plan.step);
	command->with_secret = buf_take(&sealed);
	command->as_agent = buf_take(&plan.as_agent);
}
