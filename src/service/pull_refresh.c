#include "service/pull_refresh.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "kinds/pull/pulls.h"
#include "service/background_call.h"
#include "service/session.h"

enum {
	/* For each request. A forge that lets it pass is not asked again in the same call. */
	REQUEST_MS = 4000
};

struct check {
	struct pull *pull;
	bool due, in_step;
	struct forge_pull news;
	char *stale_why;
};

/* Each step asks about the pull requests of one repository. */
struct refresh {
	struct background_call background;
	struct check *checks;
	size_t count;
	struct forge_login login;
	json_t *context;
	pulls_answer *answer;
};

static void give_up(struct check *check, const char *why)
{
	replace_string(&check->stale_why, why);
	check->due = check->in_step = false;
}

/* The configuration may have changed since, and the name may be another server's now. */
static const struct forge *forge_of(const struct service *service, const struct pull *pull)
{
	const struct forges *forges = config_forges(service->config);

	for (size_t i = 0; i < forges->len; i++)
		if (text_equal(forges->items[i].url, pull->forge_url))
			return &forges->items[i];
	return NULL;
}

static void plan_check(struct check *check, const struct service *service)
{
	/* A closed one can be opened again, but a merge is final. */
	check->due = check->pull->state == STANDING_OPEN || check->pull->state == STANDING_CLOSED;
	if (check->due && !forge_of(service, check->pull))
		give_up(check, "Its forge is no longer in sandboxvm.conf.");
	if (check->due && !config_bool(service->config, SETTING_TOOLS_ENABLED))
		give_up(check, "The kill switch is on, so the forge was not asked.");
}

static struct check *first_due(const struct refresh *refresh)
{
	for (size_t i = 0; i < refresh->count; i++)
		if (refresh->checks[i].due)
			return &refresh->checks[i];
	return NULL;
}

/* With the proposer's credential, or the caller's. A public repository needs neither. */
static void choose_login(struct refresh *refresh, const struct pull *pull)
{
	const struct call *call = refresh->background.call;
	const struct forge *forge = forge_of(call->service, pull);
	struct actor proposer = {.user = pull->user};
	struct error none;

	login_clear(&refresh->login);
	if (login_load(&refresh->login, call->service->pulls, &proposer, forge, pull->repository,
	               &none))
		return;
	login_clear(&refresh->login);
	login_load(&refresh->login, call->service->pulls, &call->session->actor, forge,
	           pull->repository, &none);
}

static bool choose_repository(struct background_call *background)
{
	struct refresh *refresh = (struct refresh *)background;
	const struct pull *first = first_due(refresh)->pull;

	for (struct check *check = refresh->checks; check < refresh->checks + refresh->count;
	     check++)
		check->in_step = check->due &&
		                 text_equal(check->pull->forge_url, first->forge_url) &&
		                 text_equal(check->pull->repository, first->repository);
	choose_login(refresh, first);
	return true;
}

static bool is_unreachable(const struct error *err)
{
	return err->reason == REASON_TIMEOUT || err->reason == REASON_CONNECT_FAILED;
}

static void note_failure(struct refresh *refresh, struct check *failed, const struct error *err)
{
	give_up(failed, err->message);
	for (size_t i = 0; is_unreachable(err) && i < refresh->count; i++)
		if (refresh->checks[i].due &&
		    text_equal(refresh->checks[i].pull->forge_url, failed->pull->forge_url))
			give_up(&refresh->checks[i], err->message);
}

static bool ask_forge(struct background_call *background)
{
	struct refresh *refresh = (struct refresh *)background;
	const struct forge_login *login = &refresh->login;
	struct forge_session session = {.forge = &login->forge,
	                                .repository = login->repository,
	                                .deadline_ms = clock_steady_ms() + REQUEST_MS,
	                                .cancel_fd = -1};
	struct error err;
	bool open =
		forge_open(&session, &(struct forge_credential){login->app_id, login->secret.data},
	                   FORGE_READ, &err);

	for (size_t i = 0; i < refresh->count && !background->stop; i++) {
		struct check *check = &refresh->checks[i];

		if (!check->in_step)
			continue;
		session.deadline_ms = clock_steady_ms() + REQUEST_MS;
		if (open && forge_pull_get(&session, check->pull->number, &check->news, &err))
			check->due = false;
		else
			note_failure(refresh, check, &err);
	}
	forge_close(&session, &err);
	return true;
}

/* A proposal or a redaction may have changed the record meanwhile, so it is read again. */
static void take_news(struct refresh *refresh, struct check *check)
{
	struct service *service = refresh->background.call->service;
	struct pull *pull;
	struct error unsaved; /* the answer is right all the same */

	if (!store_pull_find(service->store, &(struct pull_filter){.id = check->pull->id}, &pull,
	                     &unsaved) ||
	    !pull)
		return;

	bool overtaken = pull->updated_at != check->pull->updated_at;

	pull_free(check->pull);
	check->pull = pull;
	if (overtaken)
		return;

	json_t *before = pull_to_json(pull);

	pull_take_news(pull, service->pulls, &check->news);

	json_t *after = pull_to_json(pull);

	if (!json_equal(before, after))
		store_pull_save(service->store, pull, &unsaved);
	json_decref(before);
	json_decref(after);
}

static json_t *describe(const struct refresh *refresh)
{
	json_t *pulls = json_array();

	for (size_t i = 0; i < refresh->count; i++) {
		json_t *pull = pull_to_json(refresh->checks[i].pull);

		set_bool(pull, "stale", refresh->checks[i].stale_why);
		set_text(pull, "stale_why", refresh->checks[i].stale_why);
		json_array_append_new(pulls, pull);
	}
	return pulls;
}

static void clear(struct background_call *background)
{
	struct refresh *refresh = (struct refresh *)background;

	for (size_t i = 0; i < refresh->count; i++) {
		pull_free(refresh->checks[i].pull);
		forge_pull_clear(&refresh->checks[i].news);
		free(refresh->checks[i].stale_why);
	}
	free(refresh->checks);
	login_clear(&refresh->login);
	json_decref(refresh->context);
}

static void after_step(struct background_call *background)
{
	struct refresh *refresh = (struct refresh *)background;

	for (size_t i = 0; i < refresh->count; i++)
		if (refresh->checks[i].in_step)
			take_news(refresh, &refresh->checks[i]);
	if (first_due(refresh)) {
		background_call_continue(background);
		return;
	}

	json_t *pulls = describe(refresh), *context = json_incref(refresh->context);
	pulls_answer *answer = refresh->answer;

	answer(background_call_leave(background), pulls, context);
	json_decref(pulls);
	json_decref(context);
}

void pulls_refresh(struct call *call, struct pull_list list, json_t *context, pulls_answer *answer)
{
	static const struct background_call_type type = {choose_repository, ask_forge, after_step,
	                                                 clear};
	struct refresh *refresh = xmalloc(sizeof(*refresh));

	*refresh = (struct refresh){.checks = xcalloc(list.len, sizeof(*refresh->checks)),
	                            .count = list.len,
	                            .context = context,
	                            .answer = answer};
	for (size_t i = 0; i < list.len; i++) {
		refresh->checks[i].pull = list.items[i];
		plan_check(&refresh->checks[i], call->service);
	}
	free(list.items);
	if (first_due(refresh)) {
		background_call_start(&refresh->background, &type, call);
		return;
	}

	json_t *pulls = describe(refresh);

	answer(call, pulls, context);
	json_decref(pulls);
	clear(&refresh->background);
	free(refresh);
}
