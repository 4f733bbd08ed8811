/*
 * One kind of run: all that the gate, approvals and scheduler need to know about it. The rows are
 * in src/kinds, and the table of them is handed over when the service starts.
 */
#pragma once

#include "core/policy/gate.h"

struct job;
struct local_work;
struct ssh_result;
struct ssh_result;

enum {
	MAX_DIGESTED_BYTES = 2 * 1024 * 1024
};

/* What a run counts against in place of a session: see scheduler/caps.h. */
enum run_cap {
	RUN_CAP_NONE,
	RUN_CAP_FOLLOWS,
	RUN_CAP_SHELLS,
	RUN_CAP_BOX_SHELLS,
	RUN_CAP_FORWARDS,
	RUN_CAP_COUNT,
};

/* Only name, may_ask, check_target and decide are required. */
struct run_kind {
	const char *name; /* as it is recorded; several rows may share one */
	const struct order_layout *own;
	/* For order_parse: reads what the common parameters leave. */
	bool (*parse)(struct order *order, const json_t *params, struct error *err);

	/* The gate asks these in turn. policy/checks.h and policy/verdicts.h have the usual ones.
	 */
	bool (*may_ask)(const struct gate_question *question, struct error *why);
	bool (*check_target)(const struct gate_question *question, struct error *why);
	/* Whether it runs unasked. The gate then applies approvals. */
	enum gate_action (*decide)(const struct gate_question *question, struct error *why);
	bool targets_scopes; /* cloud scopes, and not VMs or sandboxes */
	bool ignores_kill_switch;

	/* Its verdict comes from judge, or is fixed, or there is none. */
	void (*judge)(struct order *order, enum dialect dialect, const struct judge_site *site,
	              struct judgement *judgement);
	struct {
		enum verdict verdict;
		const char *why;
	} fixed;
	bool destructive;    /* how one without a verdict is recorded */
	bool always_guarded; /* so that even one that never starts is no change */

	/* It may wait for approval, stored by its layout. At most one row of a name does. */
	bool waits;
	bool repeats;     /* an approver may let it be run again for a while */
	bool only_grants; /* approving it runs nothing, and puts the order's runbook in force */
	bool needs_its_caller; /* so its request is withdrawn when the service starts again */
	/* It is tried under the guard where its judgement allows, and a stop makes it a request. */
	bool tries_guard;
	/* A person's proven read may go on until it is stopped: see runs_as_follow. */
	bool may_follow;
	/* Optional: that of the runs which check a rolling change of this kind. */
	const struct run_kind *check_kind;
	/* For each target of a new request: adds to its findings, which are sealed with it. */
	void (*note_target)(const struct gate_question *question, json_t *findings);
	/* Adds to what an approver is shown, which has the order's text and input already. */
	void (*describe)(struct kind_state *state, const struct order *order, json_t *request);
	/* If a request can't be retried, these follow "Request ID " and "expired, and ". */
	const char *no_retry, *after_expiry;

	/* Makes the order's script into exactly what is sent. The gate has not decided yet. */
	void (*complete_terms)(const struct gate_question *question, struct permit_terms *terms);
	/* For what the service does itself, without a VM. It runs on a worker. */
	void (*perform)(const struct job *job, struct local_work *work);

	/* Someone types at the other end. It takes no session, and its input is not hashed. */
	bool interactive;
	bool for_visitor; /* no user waits for it, so it is ended to suspend its target */
	/*
	 * Asked once for each job, before the gate, so the target may be missing. A capped job is
	 * also stopped when its VM refuses a fresh login.
	 */
	enum run_cap (*cap)(const struct gate_question *question);
	bool ends_with_route; /* it is stopped when a VM on its route gets a new revision */
	/* For a capped job that the gate would start again: whether its terms still fit. */
	bool (*may_go_on)(const struct job *job, const struct gate_question *question,
	                  struct error *why);
	size_t most_stored; /* bytes of standard output in its record */

	/* After the permit, and before the run is saved as running. It may set job->state. */
	bool (*prepare)(struct job *job, struct error *why);
	void (*free_state)(void *state);
	/* Nothing started, for lack of one of the terms' tools. It must end or restart the job. */
	void (*lacks_tool)(struct job *job, const char *tool);
	/* May replace the message of a run whose script exited. */
	void (*explain_exit)(const struct job *job, int exit_code, struct error *why);
	/* May replace the reason and message of a run that ended in any other way. */
	void (*explain_end)(const struct job *job, const struct ssh_result *result,
	                    struct error *why);
	/* Gets standard output as its caller does, and then NULL once the outcome is known. */
	void (*sees_output)(struct job *job, const char *data, size_t len);
	/* The attempt has its outcome, which this may add to or replace before it is saved. */
	void (*conclude)(struct job *job, const struct ssh_result *result);
	/* For terms with a trailer_mark: the run is over, and is yet to be saved. */
	void (*take_trailer)(struct job *job, const struct buf *trailer);
	/*
	 * Once the outcome is known: writes the run's standard output, masked, from what was really
	 * printed. That is unmasked, and is cut off after most_digested bytes.
	 */
	void (*digest)(struct job *job, const struct buf *printed);
	size_t most_digested;
	bool digests_later; /* its digest calls job_digested, perhaps after it has returned */
	/* For what can't outlive the service: the message of a run that was under way at a crash.
	 */
	const char *after_crash;
	/* One of its runs has ended, or one of its requests has changed. */
	void (*tidy)(struct kind_state *state);
};

struct kinds {
	const struct run_kind *const *rows;
	size_t count;
	const struct target_type *box_targets;
	struct kind_state *state;
};

/* The row that requests of this name are made by, or NULL. */
const struct run_kind *kinds_find_waiting(const struct kinds *kinds, const char *name);
/* The after_crash of a row of this name, or NULL. */
const char *kinds_after_crash(const struct kinds *kinds, const char *name);
/* Each recorded name, once. */
struct strlist kinds_names(const struct kinds *kinds);
