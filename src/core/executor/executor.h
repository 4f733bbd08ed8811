/* The state that every run depends on. Only the main thread touches it. */
#pragma once

#include <sys/queue.h>

#include "core/config/config.h"
#include "core/inventory/masks.h"
#include "core/inventory/registry.h"
#include "core/store/store.h"
#include "core/work/work.h"
#include "mask/mask.h"

enum output_form {
	OUTPUT_LIVE,   /* all of it, for whoever started the run */
	OUTPUT_STORED, /* what the record gains */
};

/* News for the service. A hook may tap or pause a run, and must change nothing else here. */
struct executor_hooks {
	void (*run_changed)(void *context, const struct run *run);
	void (*run_output)(void *context, const struct run *run, enum output_form form,
	                   enum stream stream, const char *data, size_t len);
	void (*run_notice)(void *context, const struct run *run, const char *message);
	void (*approval_changed)(void *context, const struct approval *approval, bool is_new);
	/* One of the two is NULL after an add or a delete. */
	void (*vm_changed)(void *context, const struct vm *old, const struct vm *new);
	void (*rights_changed)(void *context);
	void *context;
};

struct job;
struct ssh_result;

/* What the executor asks about targets that lie within a VM. */
struct box_target_hooks {
	/* host is NULL if rights can see none. rights and nearest may be NULL. */
	struct box_target (*find)(void *context, const struct rights *rights, const char *target,
	                          const char **nearest);
	/* A job is about to leave for the VM. False parks it until job_launch_parked. */
	bool (*enter)(void *context, struct job *job);
	void (*leave)(void *context, struct job *job, const struct ssh_result *result);
	/* The name of a group that lives on the VM, or NULL. */
	const char *(*group_on)(void *context, const struct vm *vm);
	void *context;
};

struct pull_hooks {
	/* Gives an approved order of that kind its driver. */
	void (*equip)(void *context, struct order *order);
	void *context;
};

/* Work on VMs and work in sandboxes each have sessions of their own. */
enum lane {
	LANE_VM,
	LANE_BOX,
	LANE_COUNT,
};

struct workspace_hooks {
	/* Gives an approved order of the kind network its driver. */
	void (*equip)(void *context, struct order *order);
	/* A run whose permit has a trailer_mark is over, and is yet to be saved. */
	void (*take_trailer)(void *context, struct job *job, const char *trailer);
	/* Whether workspaces run under the VM's account. */
	bool (*are_on)(void *context, const struct vm *vm);
	void *context;
};

struct executor {
	/* Borrowed; set these before executor_start. */
	struct event_base *base;
	struct work *work;
	struct store *store;
	struct config *config;
	bool shared;
	struct executor_hooks hooks;
	struct box_target_hooks box_targets;
	struct pull_hooks pulls;
	struct workspace_hooks workspaces;

	struct registry registry;
	struct scopes scopes;
	struct grants grants;
	json_t *stopped_chats;
	LIST_HEAD(, account) accounts;
	bool refreshing_accounts;
	/* Set while work under way is reviewed: an outage of the name service revokes nothing. */
	bool doubts_name_service;
	bool access_changed; /* since runs were last reviewed */
	struct masks *masks;

	struct ssh_pool *pool;
	TAILQ_HEAD(, job) jobs;      /* every one that is not over */
	TAILQ_HEAD(, batch) batches; /* those with queued jobs */
	struct {
		TAILQ_HEAD(, job) holders;
		size_t sessions;
	} lanes[LANE_COUNT];
	size_t queued;
	uint64_t starts;
	LIST_HEAD(, unsaved_run) unsaved_runs;

	struct approval **open_approvals; /* pending or needing review, oldest first */
	size_t open_count;

	struct event *pump, *tick;
	bool has_deadlines;
	int64_t clock_offset; /* of the wall clock from the steady one, at the last tick */
	bool stopping;
};

bool executor_start(struct executor *executor, struct error *err);
/* Interrupts every run. Their results arrive while work_free waits; then call executor_clear. */
void executor_stop(struct executor *executor);
void executor_clear(struct executor *executor);
bool executor_is_idle(const struct executor *executor);

/* Applies the settings as they are now; switching tools off stops everything. */
void executor_settings_changed(struct executor *executor);
/* Voids what grants or groups no longer allow, and tells the service. */
void executor_rights_changed(struct executor *executor);
/* Soon stops the runs whose requesters have lost their access. */
void executor_review_access(struct executor *executor);
/* Looks soon at what depends on time: expiry, timed strict mode, groups and unsaved results. */
void executor_review_timers(struct executor *executor);

/* Everything that the gate needs to know. It borrows its arguments and the registry's VMs. */
struct gate_question executor_question(struct executor *executor, const struct actor *actor,
                                       struct order *order, const char *target);
/* Whether it names a sandbox or a group. */
bool target_is_box(const char *target);
/* The VM of that name, or the one that the sandbox or group is on; NULL if there is none. */
const struct vm *executor_host(const struct executor *executor, const char *target);
/* Differs after any change to what the target is or can reach. The caller frees it. */
char *question_binding(const struct gate_question *question);
/* What stands for the target in deciding who sees a run; 0 if there is no such target. */
int64_t question_target_id(const struct gate_question *question);

/* The rules for the site and a run, whose spec may be NULL and is released. */
struct mask_rules *executor_masks(struct executor *executor, struct mask_spec *run);
/* A masked copy of text, or NULL for NULL. Adds the number of secrets to *count, if given. */
char *executor_mask(struct executor *executor, const char *text, int64_t *count);
