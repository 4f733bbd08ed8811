#include "kinds/ingress/ingress.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/encode.h"
#include "base/io.h"
#include "base/json.h"
#include "base/text.h"
#include "core/inventory/accounts.h"
#include "core/inventory/question.h"
#include "kinds/ingress/ingress_conn.h"
#include "kinds/ingress/ingress_listen.h"
#include "kinds/ingress/kind.h"

enum {
	TOKEN_BYTES = 24,
	MAX_EXPOSURES_PER_BOX = 16,
};

/* A request to expose a port or to close it, until the helper has acted on it. */
struct port_change {
	STAILQ_ENTRY(port_change) link;
	const struct actor *actor;
	bool anonymous;
	json_t *answer;
	ingress_answer *done;
	void *context;
};

static char *token_new(void)
{
	unsigned char random[TOKEN_BYTES];
	struct buf token = SECRET_BUF;

	random_bytes(random, sizeof(random));
	buf_adds(&token, INGRESS_TOKEN_PREFIX);
	hex_encode(&token, random, sizeof(random));
	explicit_bzero(random, sizeof(random));
	return buf_take(&token);
}

static bool may_carry(struct inventory *inventory, const struct actor *actor, const struct box *box,
                      enum membership membership, struct error *why)
{
	struct order order = {.kind = &ingress_kind};
	char *target = xasprintf(BOX_PREFIX "%s", box->name);
	struct gate_question question =
		inventory_question_by(inventory, actor, &order, target, membership);
	bool open = gate_decide(&question, why) == GATE_RUN;

	free(target);
	return open;
}

bool ingress_gate_is_open(const struct exposure *exposure, struct error *why)
{
	return may_carry(exposure->ingress->inventory, &exposure->actor, exposure->box,
	                 MEMBERSHIP_CONFIRMED, why);
}

static json_t *describe(const struct exposure *exposure)
{
	json_t *object =
		json_pack("{si si sb ss}", "port", exposure->port, "host_port", exposure->host_port,
	                  "anonymous", !exposure->token_digest, "created_by", exposure->actor.user);

	set_time(object, "created_at", exposure->created_at);
	return object;
}

static void set_url(json_t *object, const char *key, const struct exposure *exposure,
                    const char *host)
{
	bool is_ipv6 = strchr(host, ':');
	char *url = xasprintf("%s://%s%s%s:%d/", exposure->ingress->certificate ? "https" : "http",
	                      is_ipv6 ? "[" : "", host, is_ipv6 ? "]" : "", exposure->host_port);

	set_text(object, key, *host ? url : NULL);
	free(url);
}

json_t *exposure_to_json(const struct exposure *exposure)
{
	const struct ingress *ingress = exposure->ingress;
	json_t *object = describe(exposure);
	struct error why;

	set_text(object, "box", exposure->box->name);
	set_url(object, "url", exposure,
	        ingress->separates ? exposure->own_address : ingress->host);
	set_url(object, "tunnel_url", exposure, exposure->own_name);
	set_text(object, "problem", exposure->problem);
	if (!exposure->problem && !ingress_gate_is_open(exposure, &why))
		set_text(object, "problem", why.message);
	return object;
}

static struct exposure *exposure_new(struct ingress *ingress, struct box *box, int port)
{
	struct exposure *exposure = xmalloc(sizeof(*exposure));

	*exposure = (struct exposure){.ingress = ingress, .box = box, .port = port};
	STAILQ_INIT(&exposure->waiting);
	listen_choose_host(exposure);
	LIST_INSERT_HEAD(&ingress->exposures, exposure, link);
	return exposure;
}

/* Puts the saved part of terms in force, and takes over its strings. */
static void begin_terms(struct exposure *exposure, const struct exposure *terms)
{
	exposure->host_port = terms->host_port;
	exposure->token_digest = terms->token_digest;
	exposure->actor = terms->actor;
	exposure->created_at = terms->created_at;
	exposure->is_saved = true;
	accounts_get(exposure->ingress->inventory, exposure->actor.user)->exposures++;
}

static void end_terms(struct exposure *exposure)
{
	struct error why;

	if (!exposure->is_saved)
		return;
	error_set(&why, REASON_CANCELLED, "The port was closed, or exposed anew.");
	ingress_conns_close(exposure->ingress, exposure, &why);
	ingress_record_flush(exposure);
	exposure->count = (struct ingress_count){0};
	accounts_get(exposure->ingress->inventory, exposure->actor.user)->exposures--;
	actor_clear(&exposure->actor);
	replace_string(&exposure->token_digest, NULL);
	exposure->is_saved = false;
}

static struct port_change *change_new(ingress_answer *done, void *context)
{
	struct port_change *change = xmalloc(sizeof(*change));

	*change = (struct port_change){.done = done, .context = context};
	return change;
}

static void change_fail(struct port_change *change, const struct error *err)
{
	change->done(change->context, NULL, err);
	free(change);
}

/* The change is saved, so it stands even if the helper was lost: the next one is told of it. */
static void on_change_made(void *context, UNUSED int cause, UNUSED const struct error *lost)
{
	struct port_change *change = context;

	change->done(change->context, change->answer, NULL);
	free(change);
}

static struct port_change *take_waiting(struct exposure *exposure)
{
	struct port_change *change = STAILQ_FIRST(&exposure->waiting);

	if (change)
		STAILQ_REMOVE_HEAD(&exposure->waiting, link);
	return change;
}

/* Frees the exposure, and answers closing, if there is one, once nothing listens. */
static void retire(struct exposure *exposure, struct port_change *closing)
{
	struct ingress *ingress = exposure->ingress;
	struct error why;

	error_set(&why, REASON_CANCELLED, "The port was closed before it could be exposed.");
	for (struct port_change *change; (change = take_waiting(exposure));)
		change_fail(change, &why);
	end_terms(exposure);
	listen_close(exposure, closing ? on_change_made : NULL, closing);
	LIST_REMOVE(exposure, link);
	free(exposure->problem);
	free(exposure);
	if (LIST_EMPTY(&ingress->exposures))
		ingress_helper_stop(ingress);
}

static void restore(struct ingress *ingress, struct box *box, const json_t *record)
{
	const char *digest = field_text_or(record, "token_sha256", "");
	struct exposure terms = {
		.host_port = (int)field_int(record, "host_port", 0),
		.token_digest = field_bool(record, "anonymous") ? NULL : xstrdup(digest),
		.actor = {.user = xstrdup(field_text_or(record, "created_by", ""))},
		.created_at = field_time(record, "created_at"),
	};

	accounts_look_up_now(ingress->inventory, terms.actor.user);
	begin_terms(exposure_new(ingress, box, (int)field_int(record, "port", 0)), &terms);
}

struct ingress *ingress_start(struct sandboxes *sandboxes)
{
	struct ingress *ingress = xcalloc(1, sizeof(*ingress));

	ingress->sandboxes = sandboxes;
	ingress->base = sandboxes->base;
	ingress->work = sandboxes->scheduler->work;
	ingress->store = sandboxes->store;
	ingress->config = sandboxes->config;
	ingress->inventory = sandboxes->inventory;
	ingress->scheduler = sandboxes->scheduler;
	TAILQ_INIT(&ingress->conns);
	ingress_helper_init(ingress);
	listen_configure(ingress);
	EACH_RECORD (struct box, box, sandboxes->boxes) {
		const json_t *record;
		size_t i;

		json_array_foreach (json_object_get(box->options, "exposures"), i, record)
			restore(ingress, box, record);
	}
	if (!LIST_EMPTY(&ingress->exposures) && !ingress->unusable.reason)
		ingress_helper_start_now(ingress);
	listen_open_all(ingress);
	ingress_helper_await_replies(ingress);
	return ingress;
}

void ingress_forget_box(struct ingress *ingress, const struct box *box)
{
	for (struct exposure *exposure = LIST_FIRST(&ingress->exposures), *next; exposure;
	     exposure = next) {
		next = LIST_NEXT(exposure, link);
		if (!box || exposure->box == box)
			retire(exposure, NULL);
	}
}

void ingress_check_rights(struct ingress *ingress)
{
	struct exposure *exposure;
	struct error why;

	LIST_FOREACH (exposure, &ingress->exposures, link)
		if (exposure->is_saved && !may_carry(ingress->inventory, &exposure->actor,
		                                     exposure->box, MEMBERSHIP_LIKELY, &why))
			ingress_conns_close(ingress, exposure, &why);
}

void ingress_stop(struct ingress *ingress)
{
	ingress_forget_box(ingress, NULL);
}

void ingress_free(struct ingress *ingress)
{
	if (!ingress)
		return;
	ingress_helper_clear(ingress);
	free(ingress);
}

static struct exposure *find_any(const struct ingress *ingress, const struct box *box, int port)
{
	struct exposure *exposure;

	LIST_FOREACH (exposure, &ingress->exposures, link)
		if (exposure->box == box && exposure->port == port)
			break;
	return exposure;
}

struct exposure *ingress_find(const struct ingress *ingress, const struct box *box, int port)
{
	struct exposure *exposure = find_any(ingress, box, port);

	return exposure && exposure->is_saved ? exposure : NULL;
}

/* Saves the sandbox with new in the place of old; one of them may be NULL. */
static bool save(const struct exposure *old, const struct exposure *new, const char *user,
                 struct error *err)
{
	const struct exposure *either = new ? new : old;
	struct box *box = either->box;
	json_t *before = json_incref(json_object_get(box->options, "exposures"));
	json_t *after = json_array(), *record;
	struct audit_note note = {user, new ? "box.expose" : "box.unexpose",
	                          old ? describe(old) : NULL, new ? describe(new) : NULL};
	size_t i;

	json_array_foreach (before, i, record)
		if (field_int(record, "port", 0) != either->port)
			json_array_append(after, record);
	if (new) {
		record = describe(new);
		set_text(record, "token_sha256", new->token_digest);
		json_array_append_new(after, record);
	}
	json_object_set_new(box->options, "exposures", after);

	bool ok = box_save(either->ingress->sandboxes, box, &note, err);

	if (!ok)
		json_object_set_new(box->options, "exposures",
		                    before ? json_incref(before) : json_array());
	json_decref(before);
	return ok;
}

static json_t *announce(const struct exposure *exposure, const char *token)
{
	const struct ingress *ingress = exposure->ingress;
	json_t *answer = exposure_to_json(exposure), *warnings = json_array();

	if (!ingress->certificate && !listen_is_loopback(ingress))
		json_array_append_new(warnings,
		                      json_string("Without ingress_certificate, the token and the "
		                                  "traffic cross the network unencrypted."));
	set_text(answer, "token", token);
	json_object_set_new(answer, "warnings", warnings);
	return answer;
}

static bool may_expose(struct ingress *ingress, const struct actor *actor, const struct box *box,
                       int port, struct error *err)
{
	if (!may_carry(ingress->inventory, actor, box, MEMBERSHIP_CONFIRMED, err))
		return false;
	if (ingress_find(ingress, box, port))
		return true;
	if (json_array_size(json_object_get(box->options, "exposures")) < MAX_EXPOSURES_PER_BOX)
		return true;
	return failure(err, REASON_BUSY,
	               "%s exposes %d ports, which is the limit. `sandboxvm box unexpose` frees "
	               "one.",
	               box->name, MAX_EXPOSURES_PER_BOX);
}

static bool save_terms(struct exposure *exposure, const struct actor *actor, const char *token,
                       struct error *err)
{
	struct exposure terms = {
		.ingress = exposure->ingress,
		.box = exposure->box,
		.port = exposure->port,
		.host_port = exposure->bound_port,
		.token_digest = token ? ingress_token_digest(token) : NULL,
		.actor = {.user = xstrdup(actor->user)},
		.created_at = clock_wall_ms(),
	};

	if (!save(exposure->is_saved ? exposure : NULL, &terms, actor->user, err)) {
		actor_clear(&terms.actor);
		free(terms.token_digest);
		return false;
	}
	end_terms(exposure);
	begin_terms(exposure, &terms);
	replace_string(&exposure->problem, NULL);
	/* The newest is listed first. */
	LIST_REMOVE(exposure, link);
	LIST_INSERT_HEAD(&exposure->ingress->exposures, exposure, link);
	return true;
}

/* The gate is asked again, since the port may have been long in coming. Takes over change. */
static bool expose_bound(struct exposure *exposure, struct port_change *change)
{
	char *token = change->anonymous ? NULL : token_new();
	struct error err;
	bool ok = may_expose(exposure->ingress, change->actor, exposure->box, exposure->port, &err);

	if (ok)
		ok = save_terms(exposure, change->actor, token, &err);
	if (ok) {
		change->answer = announce(exposure, token);
		listen_serve(exposure, on_change_made, change);
	} else {
		change_fail(change, &err);
	}
	free_wiped(token);
	return ok;
}

void exposure_settle(struct exposure *exposure, const struct error *problem)
{
	bool is_served = false;

	for (struct port_change *change; (change = take_waiting(exposure));) {
		if (problem)
			change_fail(change, problem);
		else
			is_served |= expose_bound(exposure, change);
	}
	if (!exposure->is_saved) {
		retire(exposure, NULL);
	} else if (problem) {
		replace_string(&exposure->problem, problem->message);
	} else if (exposure->bound_port != exposure->host_port) {
		listen_close(exposure, NULL, NULL); /* the move was not saved */
	} else if (!is_served) {
		replace_string(&exposure->problem, NULL);
		listen_serve(exposure, NULL, NULL);
	}
}

void ingress_expose(struct ingress *ingress, const struct actor *actor, struct box *box, int port,
                    bool anonymous, ingress_answer *done, void *context)
{
	struct error err;

	if (!may_expose(ingress, actor, box, port, &err)) {
		done(context, NULL, &err);
		return;
	}

	struct exposure *exposure = find_any(ingress, box, port);
	struct port_change *change = change_new(done, context);

	change->actor = actor;
	change->anonymous = anonymous;
	if (!exposure)
		exposure = exposure_new(ingress, box, port);
	if (exposure->is_bound) {
		expose_bound(exposure, change);
		return;
	}
	STAILQ_INSERT_TAIL(&exposure->waiting, change, link);
	listen_open(exposure);
}

void ingress_unexpose(struct exposure *exposure, const char *user, ingress_answer *done,
                      void *context)
{
	struct port_change *change = change_new(done, context);
	struct error err;

	if (!save(exposure, NULL, user, &err)) {
		change_fail(change, &err);
		return;
	}
	change->answer = exposure_to_json(exposure);
	retire(exposure, change);
}
