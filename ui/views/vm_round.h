/* One call for each of several VMs, and the dialog that tells how each went. */
#pragma once

#include "ui/app.h"

struct round_type {
	const char *method;
	const char *title;   /* before "3 VMs" */
	const char *success; /* after a count */
	/* Optional: opens the question about a VM's new host key, over the round. */
	void (*confirm_key)(struct console *console, const char *name);
};

/* The marked VMs, or else the view's subject, in a new array. */
json_t *vms_chosen(const struct view *view);
/* Takes over calls, which has the params of each, with the VM as name. */
void round_open(struct console *console, const struct round_type *type, json_t *calls);
bool is_round(const struct view *view);
/* Puts a later answer about one VM in place of the first. */
void round_amend(struct view *view, const char *name, const struct message *message);
/* Goes on to the next host key, or closes a round that has nothing to report. */
void round_continue(struct view *view);
