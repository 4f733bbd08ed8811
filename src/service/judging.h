/*
 * A call's order goes to the judge on a worker before the gate sees it, so that the main loop never
 * waits for a caller's text. A connection's orders take turns, and so keep their order. One
 * caller has only a few with the judge at once, and waits for nobody else's.
 */
#pragma once

#include "core/policy/order_judge.h"
#include "service/service.h"

struct judging;

struct judging_type {
	bool only_judges; /* nothing is recorded, so nothing is masked */
	bool may_join;    /* the order may join an equal request that is pending */
	/* Optional: has the judge write or check the order first. False leaves it unjudged. */
	bool (*draft)(struct judging *judging);
	/* Optional: more for the worker to ask the judge. */
	void (*ask)(struct judging *judging);
	/* Ends the call, and may take the order. Anything may have changed meanwhile. */
	void (*judged)(struct judging *judging);
	/* Optional: frees what the larger struct owns. */
	void (*clear)(struct judging *judging);
};

/* On the heap, perhaps as the first member of a larger struct. It is freed when it is done. */
struct judging {
	const struct judging_type *type;
	struct call *call;
	struct order *order;
	struct strlist targets;

	unsigned dialects;
	const struct site_spec *rules;
	struct mask_spec *masks;
	struct strlist like_requests; /* whose scripts are read again before it is submitted */
	size_t awaited;
	bool interrupted;
	bool is_started, is_skipped;
	STAILQ_ENTRY(judging) in_session;
	TAILQ_ENTRY(judging) in_service;
};

/* Takes over order, and judging, which is NULL unless it is part of a larger struct. */
void judging_start(struct judging *judging, const struct judging_type *type, struct call *call,
                   struct order *order, const struct strlist *targets);
/* For judged: submits the order, and has the call watch its runs. */
void judging_submit(struct judging *judging);

/*
 * Judges, submits and watches. For a caller who may run nothing, the gate refuses the order unread.
 * It takes over order.
 */
void call_submit(struct call *call, struct order *order, const struct strlist *targets);
