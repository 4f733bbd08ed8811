#include "core/control/groups.h"

#include <stdlib.h>

#include "core/approvals/basis.h"
#include "core/inventory/accounts.h"

enum {
	READ_AGAIN_SECONDS = 2
};

struct lookup {
	struct control *control;
	struct user_entry *entries;
	size_t count;
	void (*found)(void *context, struct account *account);
	void *context;
};

static void wake(struct control *control)
{
	if (control->inventory->shared && !evtimer_pending(control->groups_timer, NULL))
		evtimer_add(control->groups_timer, &(struct timeval){0});
}

static void read_entries(void *argument)
{
	struct lookup *lookup = argument;

	for (size_t i = 0; i < lookup->count; i++)
		user_entry_read(&lookup->entries[i]);
}

static void update_accounts(void *argument)
{
	struct lookup *lookup = argument;
	struct control *control = lookup->control;
	struct account *last = NULL;
	bool changed = false;

	for (size_t i = 0; i < lookup->count; i++)
		last = accounts_update(control->inventory, &lookup->entries[i], &changed);
	wake(control);
	if (changed)
		control_rights_changed(control);
	lookup->found(lookup->context, last);
	free(lookup->entries);
	free(lookup);
}

static void add_entry(struct lookup *lookup, struct user_entry entry)
{
	lookup->entries = xreallocarray(lookup->entries, lookup->count + 1, sizeof(entry));
	lookup->entries[lookup->count++] = entry;
}

static void add_name(struct strlist *names, const char *name)
{
	if (name)
		strlist_add_once(names, name);
}

/* Everyone with a run or a request open, the people whom they act for, and those on whose rights an
 * approval stands. */
static void list_requesters(const struct control *control, struct strlist *names)
{
	const struct job *job;

	TAILQ_FOREACH (job, &control->scheduler->jobs, link) {
		add_name(names, job->batch->actor.user);
		add_name(names, job->batch->actor.on_behalf_of);
	}
	for (size_t i = 0; i < control->approvals->open_count; i++) {
		const struct approval *approval = control->approvals->open[i];

		if (approval->state != APPROVAL_PENDING)
			continue;
		add_name(names, approval->requested_by);
		add_name(names, approval->on_behalf_of);
		if (approval->runbook)
			basis_list_people(control->approvals, approval, names);
	}
	for (size_t i = 0; i < control->approvals->kept_count; i++)
		if (control->approvals->kept[i]->standing == STANDING_ACTIVE)
			basis_list_people(control->approvals, control->approvals->kept[i], names);
}

static struct lookup *lookup_new(struct control *control, bool requesters, bool connected)
{
	struct lookup *lookup = xcalloc(1, sizeof(*lookup));
	struct strlist names = {0};
	struct account *account;

	lookup->control = control;
	if (requesters)
		list_requesters(control, &names);
	LIST_FOREACH (account, &control->inventory->accounts, link) {
		bool is_connected = account->connections || account->exposures || account->agents;

		if (!account->built_in_admin &&
		    ((connected && is_connected) || strlist_has(&names, account->name)))
			add_entry(lookup,
			          accounts_entry_by_name(control->inventory, account->name));
	}
	strlist_free(&names);
	return lookup;
}

static void start(struct lookup *lookup, void (*found)(void *context, struct account *account),
                  void *context)
{
	lookup->found = found;
	lookup->context = context;
	work_start(lookup->control->scheduler->work, read_entries, update_accounts, lookup);
}

void control_look_up_uid(struct control *control, uid_t uid, bool requesters,
                         void (*found)(void *context, struct account *account), void *context)
{
	struct lookup *lookup = lookup_new(control, requesters, false);

	add_entry(lookup, accounts_entry_by_uid(control->inventory, uid));
	start(lookup, found, context);
}

void control_look_up_name(struct control *control, const char *name,
                          void (*found)(void *context, struct account *account), void *context)
{
	struct lookup *lookup = lookup_new(control, false, false);

	add_entry(lookup, accounts_entry_by_name(control->inventory, name));
	start(lookup, found, context);
}

static void on_groups_read(void *argument, struct account *last UNUSED)
{
	struct control *control = argument;

	control->reading_groups = false;
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *argument)
{
	struct control *control = argument;

	if (!control->reading_groups) {
		struct lookup *lookup = lookup_new(control, true, true);

		if (!lookup->count) {
			free(lookup);
			return;
		}
		control->reading_groups = true;
		start(lookup, on_groups_read, control);
	}
	evtimer_add(control->groups_timer, &(struct timeval){.tv_sec = READ_AGAIN_SECONDS});
}

void control_watch_groups(struct control *control)
{
	control->groups_timer = evtimer_new(control->base, on_timer, control);
	wake(control);
}
