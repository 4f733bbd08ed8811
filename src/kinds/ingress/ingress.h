/* Ports of sandboxes, each exposed on a port of its own on this host. For the main thread only. */
#pragma once

#include "core/approvals/submit.h"
#include "kinds/box/sandboxes.h"
#include "kinds/ingress/ingress_helper.h"
#include "kinds/ingress/ingress_record.h"

/* The sandbox's record keeps the first part of this. */
struct exposure {
	LIST_ENTRY(exposure) link;
	struct ingress *ingress;
	struct box *box;
	int port, host_port;
	char *token_digest; /* NULL if it is anonymous */
	struct actor actor; /* who exposed it: visitors pass the gate with their rights */
	int64_t created_at;

	/* Empty unless the ingress separates sandboxes. The name is for visitors behind ssh -L. */
	char own_address[16], own_name[32];
	bool is_saved;                      /* else it only waits for its first host_port */
	STAILQ_HEAD(, port_change) waiting; /* for it to be bound */

	int bound_port; /* that the helper holds, or is trying; or 0 */
	bool is_bound;
	int first_try, tries; /* in the search for a free port */
	char *problem;        /* why nothing listens */
	struct ingress_count count;
};

struct ingress {
	struct sandboxes *sandboxes;
	struct event_base *base;
	struct work *work;
	struct store *store;
	struct config *config;
	struct inventory *inventory;
	struct scheduler *scheduler;
	const char *address, *host; /* to listen on, and for URLs */
	char own_name[256];
	/* A host's ports share cookies, so on loopback each sandbox gets a host of its own. */
	bool separates;
	const char *certificate, *key; /* paths, or NULL */
	struct error unusable;         /* has a reason if the configuration can't be honoured */

	struct ingress_helper helper;
	LIST_HEAD(, exposure) exposures;
	TAILQ_HEAD(, ingress_conn) conns;
};

/* Takes over answer, which is NULL after a failure. */
typedef void ingress_answer(void *context, json_t *answer, const struct error *err);

/* Listens for all that the sandboxes' records expose. What can't be is kept, with its problem. */
struct ingress *ingress_start(struct sandboxes *sandboxes);
/* Hangs up on everyone. Once their runs have ended, call ingress_free. */
void ingress_stop(struct ingress *ingress);
void ingress_free(struct ingress *ingress);
/* Hangs up wherever the gate has closed. */
void ingress_check_rights(struct ingress *ingress);
void ingress_forget_box(struct ingress *ingress, const struct box *box);

/*
 * Exposes the port, or gives an exposed one a new token. The answer is the only place where the
 * token ever is. Both call done once, when the change is in force; actor must last until then.
 */
void ingress_expose(struct ingress *ingress, const struct actor *actor, struct box *box, int port,
                    bool anonymous, ingress_answer *done, void *context);
void ingress_unexpose(struct exposure *exposure, const char *user, ingress_answer *done,
                      void *context);
/* Only one that is saved. */
struct exposure *ingress_find(const struct ingress *ingress, const struct box *box, int port);
json_t *exposure_to_json(const struct exposure *exposure);

/* For this folder. */
/* The search for a port has ended, in problem unless that is NULL. May free the exposure. */
void exposure_settle(struct exposure *exposure, const struct error *problem);
bool ingress_gate_is_open(const struct exposure *exposure, struct error *why);
