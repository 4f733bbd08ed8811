/* One permit being carried out on a worker thread, with its output relayed to the main loop. */
#pragma once

#include "core/scheduler/sameness.h"
#include "core/scheduler/scheduler.h"
#include "core/ssh/ssh.h"

struct attempt;

struct attempt_hooks {
	void (*output)(void *context, enum output_form form, enum stream stream, const char *data,
	               size_t len);
	void (*checked)(struct job *context);        /* for terms that check first */
	void (*record_is_full)(struct job *context); /* for a terminal */
	/* The last call. The attempt is freed when it returns. */
	void (*ended)(void *context, const struct ssh_result *result);
	struct job *context;
};

/* For a kind's perform, which does the work of a permit that has no route. */
struct local_work {
	const struct permit *permit;
	struct buf *secret;       /* of a cloud scope */
	int cancel_fd;            /* becomes, and stays, readable when it should stop */
	struct ssh_result result; /* it starts as an exit with 0 */
	struct buf printed;       /* for the kind's digest; it is neither masked nor stored */
};

struct recording {
	bool keeps_end_of_stdout, sends_further;
	struct sameness *sameness; /* NULL if there is no other run to compare with */
};

/* Takes over the permit, and unseals the credentials for its route. Nothing is sent yet. */
struct attempt *attempt_new(struct scheduler *scheduler, const struct order *order,
                            struct permit *permit, bool mask_live_output,
                            struct attempt_hooks hooks, struct error *err);
/* Only for one that was never launched. */
void attempt_free(struct attempt *attempt);
/* order must outlive the attempt, and so must feed, which is NULL unless that is streamed. */
void attempt_launch(struct attempt *attempt, const struct order *order, struct feed *feed,
                    struct recording recording);
void attempt_cancel(struct attempt *attempt);

const struct permit_terms *attempt_terms(const struct attempt *attempt);
/* Complete once the attempt has ended. */
const struct output_summary *attempt_output(const struct attempt *attempt);
/* Whether anyone wants OUTPUT_LIVE. It counts only before the launch. */
void attempt_tap(struct attempt *attempt, bool tapped);
/* While paused nothing is relayed, and the command is soon slowed down. */
void attempt_pause(struct attempt *attempt, bool paused);
