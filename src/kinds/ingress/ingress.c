#include "kinds/ingress/ingress.h"

#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/encode.h"
#include "base/io.h"
#include "base/json.h"
#include "base/text.h"
#include "core/inventory/accounts.h"
#include "core/inventory/question.h"
#include "kinds/ingress/http_request.h"
#include "kinds/ingress/ingress_conn.h"
#include "kinds/ingress/ingress_listen.h"
#include "kinds/ingress/kind.h"

enum {
	TOKEN_BYTES = 24,
	MAX_EXPOSURES_PER_BOX = 16,
};

static const char relay_text[] =
#include "remote/box/relay.sh.inc"
	;

const char *ingress_scheme(const struct ingress *ingress)
{
	return ingress->tls ? "https" : "http";
}

/* A token is random and long, so a plain hash gives nothing away. */
char *ingress_token_digest(const char *token)
{
	unsigned char digest[SHA256_DIGEST_LENGTH];
	struct buf hex = {0};

	SHA256((const unsigned char *)token, strlen(token), digest);
	hex_encode(&hex, digest, sizeof(digest));
	return buf_take(&hex);
}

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

bool ingress_submit(struct exposure *exposure, const char *peer,
                    void (*recorded)(void *context, const struct submission *submission,
                                     const struct approval *approval),
                    void *context, struct error *err)
{
	struct order *order =
		order_new(&ingress_kind,
	                  (int)config_int(exposure->ingress->config, SETTING_COMMAND_TIMEOUT_MAX));

	order->text = xasprintf("ingress to port %d from %s", exposure->port, peer);
	order->script = xasprintf("port=%d\n%s", exposure->port, relay_text);
	order->streamed = true;
	return ingress_record_start(exposure, order, peer, recorded, context, err);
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
	char *url = xasprintf("%s://%s%s%s:%d/", ingress_scheme(exposure->ingress),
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
	set_text(object, "problem",
	         exposure->problem || ingress_gate_is_open(exposure, &why) ? exposure->problem
	                                                                   : why.message);
	return object;
}

static void enlist(struct exposure *exposure)
{
	LIST_INSERT_HEAD(&exposure->ingress->exposures, exposure, link);
	accounts_get(exposure->ingress->inventory, exposure->actor.user)->exposures++;
}

static void exposure_free(struct exposure *exposure)
{
	listen_close(exposure);
	actor_clear(&exposure->actor);
	free(exposure->token_digest);
	free(exposure->problem);
	free(exposure);
}

static void retire(struct exposure *exposure)
{
	struct error why;

	error_set(&why, REASON_CANCELLED, "The port was closed, or exposed anew.");
	ingress_conns_close(exposure, &why);
	ingress_record_flush(exposure);
	LIST_REMOVE(exposure, link);
	accounts_get(exposure->ingress->inventory, exposure->actor.user)->exposures--;
	exposure_free(exposure);
}

static void restore(struct ingress *ingress, struct box *box, const json_t *record)
{
	struct exposure *exposure = xmalloc(sizeof(*exposure));
	const char *digest = field_text_or(record, "token_sha256", "");
	struct error err;

	*exposure = (struct exposure){
		.ingress = ingress,
		.box = box,
		.port = (int)field_int(record, "port", 0),
		.host_port = (int)field_int(record, "host_port", 0),
		.token_digest = field_bool(record, "anonymous") ? NULL : xstrdup(digest),
		.actor = {.user = xstrdup(field_text_or(record, "created_by", ""))},
		.created_at = field_time(record, "created_at"),
	};
	accounts_look_up_now(ingress->inventory, exposure->actor.user);
	listen_choose_host(exposure);
	if (!listen_open(exposure, false, &err))
		exposure->problem = xstrdup(err.message);
	enlist(exposure);
}

struct ingress *ingress_start(struct sandboxes *sandboxes)
{
	struct ingress *ingress = xcalloc(1, sizeof(*ingress));

	ingress->sandboxes = sandboxes;
	ingress->base = sandboxes->base;
	ingress->store = sandboxes->store;
	ingress->config = sandboxes->config;
	ingress->inventory = sandboxes->inventory;
	ingress->scheduler = sandboxes->scheduler;
	TAILQ_INIT(&ingress->visits);
	listen_configure(ingress);
	EACH_RECORD (struct box, box, sandboxes->boxes) {
		const json_t *record;
		size_t i;

		json_array_foreach (json_object_get(box->options, "exposures"), i, record)
			restore(ingress, box, record);
	}
	return ingress;
}

void ingress_forget_box(struct ingress *ingress, const struct box *box)
{
	for (struct exposure *exposure = LIST_FIRST(&ingress->exposures), *next; exposure;
	     exposure = next) {
		next = LIST_NEXT(exposure, link);
		if (!box || exposure->box == box)
			retire(exposure);
	}
}

void ingress_check_rights(struct ingress *ingress)
{
	struct exposure *exposure;
	struct error why;

	LIST_FOREACH (exposure, &ingress->exposures, link)
		if (!may_carry(ingress->inventory, &exposure->actor, exposure->box,
		               MEMBERSHIP_LIKELY, &why))
			ingress_conns_close(exposure, &why);
}

void ingress_stop(struct ingress *ingress)
{
	ingress_forget_box(ingress, NULL);
}

void ingress_free(struct ingress *ingress)
{
	if (!ingress)
		return;
	event_free(ingress->accept_again);
	SSL_CTX_free(ingress->tls);
	free(ingress);
}

struct exposure *ingress_find(const struct ingress *ingress, const struct box *box, int port)
{
	struct exposure *exposure;

	LIST_FOREACH (exposure, &ingress->exposures, link)
		if (exposure->box == box && exposure->port == port)
			break;
	return exposure;
}

/* Saves the sandbox with new in the place of old; one of them may be NULL. */
static bool save(const struct exposure *old, const struct exposure *new, const char *user,
                 struct error *err)
{
	const struct exposure *either = new ? new : old;
	struct box *box = either->box;
	json_t *before = json_incref(json_object_get(box->options, "exposures"));
	json_t *after = json_array(), *record;
	struct deed deed = {user, new ? "box.expose" : "box.unexpose", old ? describe(old) : NULL,
	                    new ? describe(new) : NULL};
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

	bool ok = box_save(either->ingress->sandboxes, box, &deed, err);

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

	if (!ingress->tls && !listen_is_loopback(ingress))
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
	return ingress_find(ingress, box, port) ||
	       json_array_size(json_object_get(box->options, "exposures")) <
	               MAX_EXPOSURES_PER_BOX ||
	       failure(err, REASON_BUSY,
	               "%s exposes %d ports, which is the limit. `sandboxvm box unexpose` frees "
	               "one.",
	               box->name, MAX_EXPOSURES_PER_BOX);
}

json_t *ingress_expose(struct ingress *ingress, const struct actor *actor, struct box *box,
                       int port, bool anonymous, struct error *err)
{
	if (!may_expose(ingress, actor, box, port, err))
		return NULL;

	struct exposure *old = ingress_find(ingress, box, port), *new = xmalloc(sizeof(*new));
	char *token = anonymous ? NULL : token_new();
	bool inherits = old && !old->problem;
	json_t *answer = NULL;

	*new = (struct exposure){
		.ingress = ingress,
		.box = box,
		.port = port,
		.host_port = old ? old->host_port : 0,
		.token_digest = token ? ingress_token_digest(token) : NULL,
		.actor = {.user = xstrdup(actor->user)},
		.created_at = clock_wall_ms(),
	};
	listen_choose_host(new);
	if ((inherits || listen_open(new, true, err)) && save(old, new, actor->user, err)) {
		if (inherits)
			listen_hand_over(old, new);
		if (old)
			retire(old);
		enlist(new);
		answer = announce(new, token);
	} else {
		exposure_free(new);
	}
	free_wiped(token);
	return answer;
}

bool ingress_unexpose(struct exposure *exposure, const char *user, struct error *err)
{
	if (!save(exposure, NULL, user, err))
		return false;
	retire(exposure);
	return true;
}
