/* Groups, their sandboxes and their assets in memory. Only the main thread touches them. */
#pragma once

#include "core/control/control.h"
#include "core/policy/keyring.h"
#include "core/store/sandboxes.h"

/* Records in the order of their creation. A pointer is valid until its record is dropped. */
struct records {
	void **items;
	size_t len;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): two arguments make up a declaration */
#define EACH_RECORD(type, record, records) \
	for (size_t record##_at = 0; record##_at < (records).len; record##_at++) \
		for (type *record = (records).items[record##_at]; record; record = NULL)
/* NOLINTEND(bugprone-macro-parentheses) */

struct sandboxes {
	/* Borrowed; set these before sandboxes_load. */
	struct event_base *base;
	struct store *store;
	struct config *config;
	struct inventory *inventory;
	struct scheduler *scheduler;
	struct approvals *approvals;
	struct control *control;
	char *owner; /* the service's account, which asks for what happens by itself */
	/* News for the service. A removed sandbox is freed afterwards. */
	void (*box_changed)(void *context, const struct box *box, bool removed);
	void *context;

	struct records groups, boxes, assets;
	uint64_t clock; /* counts changes, so that a listing can tell what it may have missed */
	/* Without secrets, for the hosts of workspaces: see kinds/workspace/hosts.h. */
	struct keyring keyring;
	bool has_keyring;
	struct event *timer;
	struct postponed *postponed; /* see task.h */
	int timed_tasks;             /* operations that the timer started, and that are not over */
};

/* Call it after control_start, before the loop runs. */
bool sandboxes_load(struct sandboxes *sandboxes, struct error *err);
/* After the last run has ended, and also after a failed load. */
void sandboxes_clear(struct sandboxes *sandboxes);

/* These find anything, whoever asks, and give NULL if there is none. */
struct box_group *group_named(const struct sandboxes *sandboxes, const char *name);
struct box *box_named(const struct sandboxes *sandboxes, const char *name);
struct box_asset *asset_named(const struct sandboxes *sandboxes, const struct box_group *group,
                              enum asset_kind kind, const char *name);
void *record_with_id(const struct records *records, int64_t id);
const struct vm *group_vm(const struct sandboxes *sandboxes, const struct box_group *group);

/* An entry for the audit log, made in the same commit as a change. */
struct audit_note {
	const char *user, *action;
	json_t *old, *new; /* taken over; either may be NULL */
};

/* Each adds a record whose id is 0, or frees it on failure. note may be NULL. */
bool group_save(struct sandboxes *sandboxes, struct box_group *group, const struct audit_note *note,
                struct error *err);
bool box_save(struct sandboxes *sandboxes, struct box *box, const struct audit_note *note,
              struct error *err);
bool asset_save(struct sandboxes *sandboxes, struct box_asset *asset, const struct audit_note *note,
                struct error *err);
/* Each forgets a record and frees it, leaving the VM as it is. A group takes its contents along. */
bool group_drop(struct sandboxes *sandboxes, struct box_group *group, const struct audit_note *note,
                struct error *err);
bool box_drop(struct sandboxes *sandboxes, struct box *box, const struct audit_note *note,
              struct error *err);
bool asset_drop(struct sandboxes *sandboxes, struct box_asset *asset, const struct audit_note *note,
                struct error *err);

/* Notes what was observed. If the store refuses it, the next check of the group will see to it. */
void box_set_running(struct sandboxes *sandboxes, struct box *box);
void box_set_suspended(struct sandboxes *sandboxes, struct box *box, enum suspend_mode mode);
/* Counts as activity, which puts off suspension. */
void box_touch(struct sandboxes *sandboxes, struct box *box);
/* Stops the runs inside it. */
void box_stop_runs(struct sandboxes *sandboxes, const struct box *box, const struct error *why);
