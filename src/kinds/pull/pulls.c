#include "kinds/pull/pulls.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "core/inventory/accounts.h"
#include "core/scheduler/job.h"
#include "core/store/keyring.h"
#include "kinds/pull/kind.h"
#include "kinds/pull/spool.h"

static void want(struct strlist *wanted, const json_t *terms)
{
	if (field_text(terms, "review"))
		strlist_add(wanted, field_text(terms, "review"));
}

static void on_sweep(evutil_socket_t fd UNUSED, short what UNUSED, void *argument)
{
	const struct pulls *pulls = argument;
	struct strlist wanted = {0};
	const struct spool_hold *hold;
	const struct job *job;

	LIST_FOREACH (hold, &pulls->holds, link)
		if (hold->review)
			strlist_add(&wanted, hold->review);
	for (size_t i = 0; i < pulls->approvals->open_count; i++)
		want(&wanted, json_object_get(pulls->approvals->open[i]->exact, "terms"));
	TAILQ_FOREACH (job, &pulls->scheduler->jobs, link)
		want(&wanted, pull_order_terms(job->batch->order));
	spool_sweep(pulls->spool, &wanted);
	strlist_free(&wanted);
}

/* Not at once: an approved request is closed just before its run is listed. */
void pulls_tidy(struct pulls *pulls)
{
	evtimer_add(pulls->sweep, &(struct timeval){0});
}

void pulls_hold(struct pulls *pulls, struct spool_hold *hold, const struct order *order)
{
	hold->review = xstrdup(field_text(pull_order_terms(order), "review"));
	LIST_INSERT_HEAD(&pulls->holds, hold, link);
}

void pulls_release(struct pulls *pulls, struct spool_hold *hold)
{
	LIST_REMOVE(hold, link);
	free(hold->review);
	pulls_tidy(pulls);
}

struct pulls *pulls_start(struct approvals *approvals, const char *home, const char *config_path,
                          struct error *err)
{
	struct path spool = path_in(home, "spool"), scratch = path_in(home, "git");
	struct path key = path_in(home, KEY_FILE), store = path_in(home, STORE_FILE);

	if (!spool_open(spool.text, err))
		return NULL;

	struct pulls *pulls = xcalloc(1, sizeof(*pulls));

	pulls->work = approvals->scheduler->work;
	pulls->base = approvals->scheduler->base;
	pulls->store = approvals->store;
	pulls->config = approvals->config;
	pulls->inventory = approvals->inventory;
	pulls->scheduler = approvals->scheduler;
	pulls->approvals = approvals;
	pulls->spool = xstrdup(spool.text);
	pulls->scratch = xstrdup(scratch.text);
	strlist_add(&pulls->secrets, home);
	strlist_add(&pulls->secrets, key.text);
	strlist_add(&pulls->secrets, store.text);
	if (config_path && access(config_path, F_OK) == 0)
		strlist_add(&pulls->secrets, config_path);
	pulls->place = (struct git_place){pulls->scratch, &pulls->secrets};
	pulls->sweep = evtimer_new(pulls->base, on_sweep, pulls);
	git_sweep(pulls->scratch);
	on_sweep(-1, 0, pulls);
	return pulls;
}

void pulls_free(struct pulls *pulls)
{
	if (!pulls)
		return;
	event_free(pulls->sweep);
	strlist_free(&pulls->secrets);
	free(pulls->scratch);
	free(pulls->spool);
	free(pulls);
}

char *write_credential_command(const struct forge *forge)
{
	return xasprintf(
		"sandboxvm credential add %s-write forge-write --forge %s%s --secret-file FILE",
		forge->name, forge->name, forge->kind == FORGE_GITHUB ? " --app-id ID" : "");
}

static bool no_credential(const struct forge *forge, const char *user, struct error *err)
{
	char *command = write_credential_command(forge);

	error_set(
		err, REASON_FORBIDDEN,
		"Nothing can be pushed to %s, since %s has no write credential for it. An "
		"administrator must grant one (sandboxvm credential grant NAME %s), or add %s: %s "
		"--to %s",
		forge->name, user, user,
		forge->kind == FORGE_GITHUB ? "the private key of a GitHub App that may write "
					      "contents and pull requests"
					    : "a token with the scope write:repository",
		command, user);
	free(command);
	return false;
}

bool login_load(struct forge_login *login, struct pulls *pulls, const struct actor *actor,
                const struct forge *forge, const char *repository, struct error *err)
{
	struct store *store = pulls->store;
	struct rights rights = accounts_rights(pulls->inventory, actor);
	struct keyring keyring = {0};

	*login = (struct forge_login){forge_copy(forge), xstrdup(repository), NULL, SECRET_BUF};
	if (!forge_admits(forge, repository, err))
		return false;

	bool ok = store_keyring_load(store, &keyring, err);
	const struct keyring_entry *entry =
		keyring_choose(&keyring, &rights, KEYRING_FORGE_WRITE, forge->name);

	if (ok && entry) {
		login->app_id = xstrdup(entry->app_id);
		ok = store_keyring_unseal(store, entry, &login->secret, err);
	} else if (ok) {
		ok = no_credential(forge, actor->user, err);
	}
	keyring_free(&keyring);
	return ok;
}

bool login_open(const struct forge_login *login, enum forge_access access, int cancel_fd,
                struct forge_session *session, struct error *err)
{
	*session = (struct forge_session){
		.forge = &login->forge,
		.repository = login->repository,
		.deadline_ms = clock_steady_ms() + (int64_t)FORGE_SECONDS * 1000,
		.cancel_fd = cancel_fd,
	};
	return forge_open(session, &(struct forge_credential){login->app_id, login->secret.data},
	                  access, err);
}

void login_clear(struct forge_login *login)
{
	forge_clear(&login->forge);
	free(login->repository);
	free(login->app_id);
	buf_free(&login->secret);
	*login = (struct forge_login){0};
}

bool pull_is_own(const struct pull *pull, const struct actor *actor)
{
	return text_equal(pull->user, actor->user) &&
	       text_equal(pull->on_behalf_of, actor->on_behalf_of);
}

void pull_take_news(struct pull *pull, struct pulls *pulls, const struct forge_pull *news)
{
	static const enum pull_standing standings[] = {[PULL_OPEN] = STANDING_OPEN,
	                                               [PULL_CLOSED] = STANDING_CLOSED,
	                                               [PULL_MERGED] = STANDING_MERGED};

	pull->state = standings[news->state];
	pull->number = news->number;
	pull->draft = news->draft;
	replace_string(&pull->url, news->url);
	replace_string(&pull->base, news->base);
	if (pull->redacted)
		return;
	free(pull->title);
	pull->title = masks_apply_or_withhold(pulls->inventory->masks, news->title);
}

bool pull_is_not_open(const struct forge_pull *pull, struct error *err)
{
	return failure(err, REASON_INVALID,
	               "%s is %s, so it can't be changed. Propose a new branch instead.", pull->url,
	               pull->state == PULL_MERGED ? "merged" : "closed");
}

bool branch_is_foreign(const char *repository, const char *branch, struct error *err)
{
	return failure(err, REASON_INVALID,
	               "%s has a branch %s that was not created for you, and nothing is pushed to "
	               "such a branch. Rename yours with git branch -m, and propose that.",
	               repository, branch);
}
