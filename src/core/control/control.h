/*
 * What follows from a change to the inventory: requests become void, runs stop and connections
 * close. The three modules below know nothing of this. Only the main thread touches it.
 */
#pragma once

#include "core/approvals/approvals.h"
#include "core/inventory/chats.h"
#include "core/inventory/vms.h"

/* News for the service. */
struct rights_listener {
	void (*rights_changed)(void *context);
	void *context;
};

struct control {
	/* Borrowed; set these before control_start. */
	struct event_base *base;
	struct inventory *inventory;
	struct scheduler *scheduler;
	struct approvals *approvals;
	struct rights_listener listener;

	struct event *review;           /* of the runs under way, after access has changed */
	struct wall_timer strict_timer; /* ends timed exceptions from strict mode */
	struct event *groups_timer;     /* see groups.h */
	bool reading_groups;
};

/* Once the three are loaded. */
void control_start(struct control *control);
/* Also if it was never started. */
void control_clear(struct control *control);
bool control_is_idle(const struct control *control);

/* All or nothing. Takes over the VMs either way. */
bool control_save_vms(struct control *control, struct vm_change *changes, size_t count,
                      const char *user, const char *action, struct error *err);
/* Takes over a VM that inventory_write has stored. */
void control_adopt_vm(struct control *control, struct vm *vm);
bool control_delete_vm(struct control *control, struct vm *vm, const char *user, struct error *err);
/* Stopping also cancels the chat's runs and withdraws its requests. */
bool control_change_chat(struct control *control, struct chat_change *change, const char *by,
                         struct error *err);
/* Voids and stops what grants or groups no longer allow, and tells the service. */
void control_rights_changed(struct control *control);
