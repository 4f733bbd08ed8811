/* One permit being carried out on a worker thread, with its output relayed to the main loop. */
#pragma once

#include "core/scheduler/sameness.h"
#include "core/scheduler/scheduler.h"
#include "core/ssh/ssh.h"
#include "helpers/ssh/recorder.h"

struct attempt;

struct attempt_hooks {
	void (*output)(void *context, enum output_form form, enum stream stream, const char *data,
	               size_t len);
	/* The last call. The attempt is freed when it returns. */
	void (*ended)(void *context, const struct ssh_result *result);
	struct job *context;
};

struct output_totals {
	int64_t bytes[STREAM_COUNT];
	bool truncated[STREAM_COUNT];
	int64_t masked;
};

struct recording {
	bool keeps_end_of_stdout;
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
/* These three are complete once the attempt has ended. */
const struct output_totals *attempt_totals(const struct attempt *attempt);
const struct recorder *attempt_recorder(const struct attempt *attempt, enum stream stream);
const struct output_digest *attempt_digest(const struct attempt *attempt);
/* Whether anyone wants OUTPUT_LIVE. */
void attempt_tap(struct attempt *attempt, bool tapped);
/* While paused nothing is relayed, and the command is soon slowed down. */
void attempt_pause(struct attempt *attempt, bool paused);
/* Once it has ended: what the script reported, or NULL if its permit has no trailer_mark. */
const char *attempt_trailer(const struct attempt *attempt);
