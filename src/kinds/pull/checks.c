#include "kinds/pull/checks.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "core/policy/order_parse.h"
#include "kinds/pull/fixes.h"
#include "kinds/pull/terms.h"

enum {
	LONGEST_DESCRIPTION = 32 * 1024
};

/* Without the blanks around it, which a forge would drop. */
static bool read_words(struct proposal *proposal, const char *key, size_t most)
{
	const char *text = param(proposal, key);

	if (!text)
		return true;
	text += strspn(text, " \t\r\n");

	size_t len = strlen(text);

	while (len && isspace((unsigned char)text[len - 1]))
		len--;
	if (len > most)
		return failure(&proposal->error, REASON_TOO_LARGE,
		               "The %s has %zu bytes, and the limit is %zu. Shorten it.", key, len,
		               most);
	json_object_set_new(proposal->terms, key, json_stringn(text, len));
	return true;
}

static bool read_params(struct proposal *proposal, const struct visibility *visibility)
{
	const json_t *params = proposal->proposer.params;
	struct error *err = &proposal->error;
	char *why = NULL;

	if (!read_words(proposal, "title", MAX_PULL_TITLE_BYTES))
		return false;
	if (!read_words(proposal, "description", LONGEST_DESCRIPTION))
		return false;
	if (!note_parse(params, "why", &why, err))
		return false;
	free(why);
	if (param(proposal, "base") && !branch_check(param(proposal, "base"), err))
		return false;
	if (field_int(params, "number", 1) <= 0)
		return failure(err, REASON_INVALID, "A pull request's number is 1 or more.");
	return fixes_read(&proposal->fixes, params, proposal->pulls->store, visibility, err);
}

bool check_request(struct proposal *proposal, const struct visibility *visibility)
{
	const json_t *params = proposal->proposer.params;
	json_t *terms = proposal->terms;

	if (!config_forges(proposal->pulls->config)->len)
		return failure(
			&proposal->error, REASON_FORBIDDEN,
			"No forge is set up, so nothing can be proposed. An administrator must "
			"name "
			"one under forges in sandboxvm.conf, restart the service, and add its "
			"write "
			"credential: sandboxvm credential add NAME forge-write --forge FORGE");
	/* Before any refusal, whose record shows them. */
	if (field_given(params, "number"))
		set_int(terms, "number", field_int(params, "number", 0));
	if (field_given(params, "draft") || !proposal->proposer.is_update)
		set_bool(terms, "draft", field_bool(params, "draft"));
	if (!read_params(proposal, visibility))
		return false;
	if (proposal->proposer.is_update)
		return true;

	struct buf description = {0};

	field_bytes(terms, "description", &description);
	fixes_mention(&description, &proposal->fixes);
	set_text(terms, "description", buf_str(&description));
	set_list(terms, "fixes", &proposal->fixes);
	set_text(terms, "base", param(proposal, "base"));
	buf_free(&description);
	return true;
}

static bool choose_repository(struct proposal *proposal)
{
	const char *given = param(proposal, "repository");
	const char *address = given ? given : proposal->clone.origin;
	struct error *err = &proposal->error;
	char *repository = NULL;

	if (!address)
		return failure(err, REASON_INVALID,
		               "The clone has no remote named origin. Give repository.");

	const struct forge *forge =
		forges_resolve(config_forges(proposal->pulls->config), address, &repository, err);

	if (!forge)
		return false;
	set_text(proposal->terms, "forge", forge->name);
	set_text(proposal->terms, "forge_url", forge->url);
	set_text(proposal->terms, "repository", repository);

	bool ok = login_load(&proposal->login, proposal->pulls, proposal->proposer.actor, forge,
	                     repository, err);

	free(repository);
	return ok;
}

static bool adopt_pull(struct proposal *proposal)
{
	const struct pull *pull = proposal->pull;
	struct error *err = &proposal->error;

	if (!pull || !pull_is_own(pull, proposal->proposer.actor))
		return failure(
			err, REASON_NOT_FOUND,
			"%s has no pull request of that %s that pr_propose opened for you, and "
			"only those can be updated. Name another, or use pr_propose.",
			term(proposal, "repository"),
			field_given(proposal->terms, "number") ? "number" : "branch");
	if (!pull->number)
		return failure(err, REASON_INVALID,
		               "The proposal of %s is unfinished. Repeat pr_propose to finish it.",
		               pull->branch);
	set_text(proposal->terms, "branch", pull->branch);
	set_int(proposal->terms, "number", pull->number);
	set_text(proposal->terms, "url", pull->url);
	return true;
}

static bool choose_branch(struct proposal *proposal)
{
	struct error *err = &proposal->error;
	struct pull_filter filter = {.forge_url = term(proposal, "forge_url"),
	                             .repository = term(proposal, "repository"),
	                             .branch = param(proposal, "branch"),
	                             .number = field_int(proposal->terms, "number", 0)};

	if (!filter.branch && !filter.number)
		filter.branch = proposal->clone.branch;
	if (!filter.branch && !filter.number)
		return failure(err, REASON_INVALID,
		               "The clone is on no branch. Make one with git switch -c, or give "
		               "branch.");
	if (filter.branch && !branch_check(filter.branch, err))
		return false;
	set_text(proposal->terms, "branch", filter.branch);
	if (!store_pull_find(proposal->pulls->store, &filter, &proposal->pull, err))
		return false;
	if (proposal->proposer.is_update)
		return adopt_pull(proposal);
	return true;
}

bool check_destination(struct proposal *proposal)
{
	struct pull_text text = {.title = term(proposal, "title"),
	                         .body = term(proposal, "description")};

	if (!choose_repository(proposal))
		return false;
	if (!choose_branch(proposal))
		return false;
	return pull_text_check(proposal->login.forge.kind, &text, &proposal->error);
}

static bool branch_is_free(struct proposal *proposal)
{
	const struct pull *pull = proposal->pull;
	const char *branch = term(proposal, "branch"), *base = term(proposal, "base");
	bool is_own = pull && pull_is_own(pull, proposal->proposer.actor);
	struct error *err = &proposal->error;

	if (text_equal(branch, base))
		return failure(
			err, REASON_INVALID,
			"%s is the base, and nothing is pushed to that. Put your commits on a "
			"new branch with git switch -c, and propose it.",
			base);
	if (is_own && pull->state == STANDING_OPEN)
		return failure(
			err, REASON_INVALID,
			"The branch %s has a pull request already: %s Use pr_update to change "
			"it.",
			branch, pull->url);
	if (is_own && pull->number && proposal->tip[0])
		return failure(err, REASON_INVALID,
		               "The branch %s belongs to %s, which is %s. Rename yours with git "
		               "branch -m, and propose that.",
		               branch, pull->url, pull_standing_names[pull->state]);
	if (proposal->tip[0] && !(is_own && strlist_has(&pull->sent, proposal->tip)))
		return branch_is_foreign(term(proposal, "repository"), branch, err);
	if (pull && (pull->number || !is_own))
		set_int(proposal->terms, "replaces", pull->id);
	else if (pull && !text_equal(pull->base, base))
		return failure(
			err, REASON_INVALID,
			"An unfinished proposal of %s has the base %s, and may have opened a "
			"pull request. Repeat it with that base, or rename the branch.",
			branch, pull->base);
	return true;
}

static void drop_if_unchanged(json_t *terms, const json_t *old, const char *key)
{
	if (json_equal(json_object_get(terms, key), json_object_get(old, key)))
		json_object_del(terms, key);
}

/* A new description keeps saying what was fixed, and a new fix is added to the old one. */
static void compare_with_old(struct proposal *proposal)
{
	json_t *terms = proposal->terms, *old = json_object();
	char *before = description_unsigned(proposal->news.body, proposal->pull->token);
	struct strlist fixes = strlist_copy(&proposal->pull->fixes);
	struct buf description = {0};

	set_text(old, "title", proposal->news.title);
	set_text(old, "description", before);
	set_bool(old, "draft", proposal->news.draft);
	for (size_t i = 0; i < proposal->fixes.len; i++)
		strlist_add_once(&fixes, proposal->fixes.items[i]);
	buf_adds(&description, field_text_or(terms, "description", before));
	fixes_mention(&description, term(proposal, "description") ? &fixes : &proposal->fixes);
	set_text(terms, "description", buf_str(&description));
	set_list(terms, "fixes", &fixes);
	drop_if_unchanged(terms, old, "title");
	drop_if_unchanged(terms, old, "draft");
	if (fixes.len == proposal->pull->fixes.len)
		drop_if_unchanged(terms, old, "description");
	json_object_set_new(terms, "old", old);
	buf_free(&description);
	strlist_free(&fixes);
	free(before);
}

static bool can_be_updated(struct proposal *proposal)
{
	if (proposal->news.state != PULL_OPEN)
		return pull_is_not_open(&proposal->news, &proposal->error);
	if (!proposal->tip[0])
		return failure(&proposal->error, REASON_NOT_FOUND,
		               "The branch of %s was deleted. Propose a new one.",
		               proposal->news.url);
	compare_with_old(proposal);
	return true;
}

/* From a fresh copy, since a run may have changed the record while the forge was asked. */
static bool save_news(struct proposal *proposal)
{
	struct store *store = proposal->pulls->store;
	struct pull_filter filter = {.forge_url = term(proposal, "forge_url"),
	                             .repository = term(proposal, "repository"),
	                             .number = proposal->news.number};
	struct pull *pull;

	if (!store_pull_find(store, &filter, &pull, &proposal->error))
		return false;
	if (!pull)
		return true;
	pull_free(proposal->pull);
	proposal->pull = pull;
	pull_take_news(pull, proposal->pulls, &proposal->news);
	if (proposal->tip[0] && proposal->news.state == PULL_OPEN)
		replace_string(&pull->head, proposal->tip);
	return store_pull_save(store, pull, &proposal->error);
}

bool check_branch(struct proposal *proposal)
{
	if (proposal->news.number && !save_news(proposal))
		return false;
	if (proposal->proposer.is_update)
		return can_be_updated(proposal);
	return branch_is_free(proposal);
}
