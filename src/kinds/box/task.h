/*
 * One operation of ours on a group or a sandbox: a run of kind container. Make it, have the gate
 * admit it, record the intent, write its script, and start it.
 */
#pragma once

#include "core/scheduler/job.h"
#include "engines/replies.h"
#include "kinds/box/describe.h"
#include "kinds/box/operation.h"
#include "kinds/box/sandboxes.h"

enum {
	TASK_SECONDS = 120,
	LONG_TASK_SECONDS = 3600, /* for what copies a file system */
};

/* Who wants something done, and how they hear of it. */
struct asker {
	const struct actor *actor; /* copied */
	/* Called exactly once, perhaps at once. It takes over result, which is NULL with err. */
	void (*done)(void *context, json_t *result, const struct error *err);
	/* The rest are optional. Progress is what the script writes to standard error. */
	void (*progress)(void *context, int64_t run_id, const char *data, size_t len);
	void *context;
	/* Gets the job before it leaves, as to note its id or give it a feed. */
	void (*recorded)(void *context, struct job *job);
	const char *why, *ticket; /* for the record of the run */
};

/* Every request about sandboxes has this shape. params are as in doc/dev/protocol.md. */
typedef void sandbox_operation(struct sandboxes *sandboxes, const struct asker *asker,
                               const json_t *params);

struct task {
	struct sandboxes *sandboxes;
	struct asker asker;
	struct actor actor;
	struct order *order; /* until it starts; it runs on the VM itself */
	struct buf script;
	char *text, *ticket;
	int64_t group_id, box_id, asset_id; /* those that are not 0 count as busy */
	uint64_t clock;                     /* of the sandboxes, when it was made */

	/* Optional: asked at the last moment. */
	bool (*may_launch)(const struct task *task, struct error *why);
	/* Records the outcome, and answers the asker or hands it on. failed is NULL on success. */
	void (*settle)(struct task *task, const struct error *failed);
	struct buf printed; /* the script's standard output */
	struct buf errors;  /* the end of its standard error */
	bool touched_vm;
	bool prints_private; /* about anyone's sandboxes, so its run is for auditors only */
	json_t *notes;       /* optional, and owned: what settle needs to know */
};

/* kind is one of operation.h. The text says what it does, for history. */
struct task *task_new(struct sandboxes *sandboxes, const struct asker *asker,
                      const struct run_kind *kind, const char *format, ...) PRINTF_LIKE(4, 5);
struct rights task_rights(const struct task *task);
/* Once it has a group. */
const struct engine *task_engine(const struct task *task);
/* Each asks the gate. After a refusal, which leaves a blocked run, the task is over: NULL. */
struct box_group *task_admit_group(struct task *task, const char *name);
struct box *task_admit_box(struct task *task, const char *name);
/* The same for a group in any state. */
bool task_admit(struct task *task, struct box_group *group);

/* One of these ends the caller's part. */
void task_start(struct task *task);
void task_refuse(struct task *task, const struct error *err);
void task_skip(struct task *task, json_t *result);
/* Without answering. */
void task_free(struct task *task);

/* Makes the same request again when the next task, or a visit through ingress, ends. */
void task_postpone(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params,
                   sandbox_operation *operation);
void task_resume_postponed(struct sandboxes *sandboxes);

/* For settle. Each is NULL if the record was dropped meanwhile, and then failed is not. */
struct box_group *task_group(const struct task *task);
struct box *task_box(const struct task *task);
struct box_asset *task_asset(const struct task *task);
struct outcome_reply task_outcome(const struct task *task);
/* Answers with an empty object, or with failed. */
void task_answer(struct task *task, const struct error *failed);
/* Gives result, or err if that is NULL. */
void asker_answer(const struct asker *asker, json_t *result, const struct error *err);

/* The task that a job carries out, or NULL. */
struct task *task_of(const struct job *job);
