#include "core/approvals/standing.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "core/approvals/basis.h"
#include "core/approvals/decisions.h"
#include "core/scheduler/queue.h"
#include "core/store/standing.h"

struct approval *standing_find(const struct approvals *approvals, const char *id)
{
	for (size_t i = 0; i < approvals->kept_count; i++)
		if (text_equal(approvals->kept[i]->id, id))
			return approvals->kept[i];
	return NULL;
}

struct approval *standing_find_runbook(const struct approvals *approvals, const char *name)
{
	for (size_t i = 0; name && i < approvals->kept_count; i++)
		if (text_equal(approvals->kept[i]->runbook, name))
			return approvals->kept[i];
	return NULL;
}

static void drop(struct approvals *approvals, struct approval *kept)
{
	size_t left = 0;

	for (size_t i = 0; i < approvals->kept_count; i++)
		if (approvals->kept[i] != kept)
			approvals->kept[left++] = approvals->kept[i];
	approvals->kept_count = left;
	approval_free(kept);
}

/* What has started is left to finish, since half a change is worse than a whole one. */
static bool waits_on(const struct job *job, const void *id)
{
	const struct run *run = job->run;

	return (run->repeat || run->runbook) && !run->started_at && text_equal(run->approval, id);
}

static void stop_waiting_runs(struct approvals *approvals, const char *id, const char *message)
{
	struct error why;

	error_set(&why, REASON_CANCELLED, "Its approval %s ended before it started. %s", id,
	          message);
	queue_stop_matching(approvals->scheduler, waits_on, id, &why);
}

bool standing_end(struct approvals *approvals, struct approval *kept, enum standing end,
                  const char *user, const char *message, struct error *err)
{
	char *id = xstrdup(kept->id);
	bool saved = store_standing_end(approvals->store, kept, end, user, message, err);

	approvals->listener.changed(approvals->listener.context, kept, false);
	if (!approval_is_kept(kept))
		drop(approvals, kept);
	if (end != STANDING_EXPIRED)
		stop_waiting_runs(approvals, id, message);
	free(id);
	return saved;
}

static void end_unasked(struct approvals *approvals, struct approval *kept, enum standing end,
                        const char *message)
{
	struct error unsaved; /* the cause is found again after a restart */

	standing_end(approvals, kept, end, NULL, message, &unsaved);
}

static void replace_earlier(struct approvals *approvals, const struct approval *approval)
{
	struct approval *earlier = standing_find_runbook(approvals, approval->runbook);

	if (!earlier)
		return;

	char *message = xasprintf("Replaced by %s.", approval->id);

	end_unasked(approvals, earlier, STANDING_REPLACED, message);
	free(message);
}

void standing_adopt(struct approvals *approvals, struct approval *approval)
{
	struct approval *older = standing_find(approvals, approval->id);

	if (older)
		drop(approvals, older);
	if (!approval_is_kept(approval)) {
		approval_free(approval);
		return;
	}
	replace_earlier(approvals, approval);
	approvals->kept =
		xreallocarray(approvals->kept, approvals->kept_count + 1, sizeof(approval));
	approvals->kept[approvals->kept_count++] = approval;
	if (approval->standing_until)
		wall_timer_wake(&approvals->standing_expiry);
}

static int64_t expire(void *argument, int64_t now_ms, int64_t setback_ms)
{
	struct approvals *approvals = argument;
	struct error unsaved; /* it still holds until the service restarts */
	int64_t next = 0;

	for (size_t i = approvals->kept_count; i--;) {
		struct approval *kept = approvals->kept[i];

		if (!kept->standing_until)
			continue;
		if (setback_ms) {
			kept->standing_until -= setback_ms;
			store_approval_save(approvals->store, kept, &unsaved);
		}
		if (kept->standing_until > now_ms)
			next = clock_earlier(next, kept->standing_until);
		else
			end_unasked(approvals, kept, STANDING_EXPIRED, "Its time is up.");
	}
	return next;
}

/* The timer makes up for a setback only while the service runs. */
static void end_those_from_the_future(struct approvals *approvals)
{
	for (size_t i = approvals->kept_count; i--;) {
		struct approval *kept = approvals->kept[i];

		if (kept->standing_until && kept->closed_at > clock_wall_ms())
			end_unasked(approvals, kept, STANDING_VOID, "The clock was set back.");
	}
}

static void take_stored(void *approvals, struct approval *approval)
{
	standing_adopt(approvals, approval);
}

bool standing_load(struct approvals *approvals, struct event_base *base, struct error *err)
{
	struct strlist people = {0};

	approvals->standing_expiry = (struct wall_timer){.due = expire, .context = approvals};
	wall_timer_init(&approvals->standing_expiry, base);
	if (!store_standing_load(approvals->store, take_stored, approvals, err))
		return false;
	for (size_t i = 0; i < approvals->kept_count; i++)
		basis_list_people(approvals, approvals->kept[i], &people);
	for (size_t i = 0; i < people.len; i++)
		accounts_look_up_now(approvals->inventory, people.items[i]);
	strlist_free(&people);
	end_those_from_the_future(approvals);
	wall_timer_run(&approvals->standing_expiry);
	return true;
}

void standing_clear(struct approvals *approvals)
{
	while (approvals->kept_count)
		approval_free(approvals->kept[--approvals->kept_count]);
	free(approvals->kept);
	wall_timer_clear(&approvals->standing_expiry);
}

bool standing_check_time(const struct approvals *approvals, const struct approval *approval,
                         int64_t seconds, struct error *err)
{
	const struct run_kind *kind = approvals_kind(approvals, approval);
	int64_t most = config_int(approvals->config, SETTING_APPROVAL_REPEAT_MAX);

	if (!kind || !kind->repeats)
		return failure(err, REASON_INVALID,
		               "A request of the kind %s can't be repeated, so %s is not approved. "
		               "Approve it without a time.",
		               approval->kind, approval->id);
	if (!most)
		return failure(err, REASON_FORBIDDEN,
		               "Repeats are switched off (approval_repeat_max_seconds is 0), so %s "
		               "is not approved. Approve it without a time.",
		               approval->id);
	if (seconds < 1 || seconds > most)
		return failure(err, REASON_INVALID,
		               "The time must be from 1 to %" PRId64
		               " s (approval_repeat_max_seconds), so %s is not approved.",
		               most, approval->id);
	return true;
}

/* 0 if any of them gave none. */
static int64_t shortest_time(const struct approval *approval, const struct strlist *approvers)
{
	int64_t shortest = INT64_MAX;
	const json_t *entry;
	size_t i;

	json_array_foreach (approval->decisions, i, entry) {
		int64_t seconds = field_int(entry, "for_seconds", 0);

		if (strlist_has(approvers, field_text(entry, "user")) && seconds < shortest)
			shortest = seconds;
	}
	return shortest == INT64_MAX ? 0 : shortest;
}

bool standing_begin(struct approvals *approvals, struct approval *approval,
                    const struct strlist *approvers, struct error *err)
{
	int64_t seconds = shortest_time(approval, approvers);

	if (!approval->runbook && !seconds)
		return true;
	approval->standing = STANDING_ACTIVE;
	approval->standing_until = seconds ? clock_wall_ms() + seconds * 1000 : 0;
	approval->standing_basis = basis_take(approvals, approval, approvers);
	return store_standing_audit(approvals->store, approval,
	                            approvers->items[approvers->len - 1], err);
}

bool standing_is_usable(struct approvals *approvals, struct approval *kept, struct error *why)
{
	if (kept->standing != STANDING_ACTIVE)
		return failure(why, REASON_FORBIDDEN, "%s", kept->standing_message);
	if (kept->standing_until && kept->standing_until <= clock_wall_ms())
		return failure(why, REASON_EXPIRED, "Its time is up.");
	if (!basis_holds(approvals, kept, why)) {
		end_unasked(approvals, kept, STANDING_VOID, why->message);
		return false;
	}

	/* A run must not name a record that says something else. */
	struct approval *stored = store_approval_load(approvals->store, kept->id, why);

	approval_free(stored);
	return stored != NULL;
}

bool standing_revoke(struct approvals *approvals, const struct rights *rights, const char *id,
                     struct error *err)
{
	struct approval *kept = standing_find(approvals, id);

	if (!kept || kept->standing != STANDING_ACTIVE)
		return failure(
			err, REASON_NOT_PENDING,
			"Request %s does not stand, so there is nothing to revoke. `sandboxvm "
			"approvals standing` shows those that do.",
			id);
	if (!decision_is_requester(rights, kept) &&
	    !(decision_permissions(approvals->inventory, rights, kept) & PERM_APPROVE))
		return failure(err, REASON_PERMISSION_DENIED,
		               "Only its requester, an approver or an admin can revoke %s.", id);

	char *message = xasprintf("Revoked by %s.", rights->actor->user);
	bool saved =
		standing_end(approvals, kept, STANDING_REVOKED, rights->actor->user, message, err);

	free(message);
	return saved;
}

void standing_end_outdated(struct approvals *approvals)
{
	struct error why, unsaved; /* a first role is noted again after a restart */

	for (size_t i = approvals->kept_count; i--;) {
		struct approval *kept = approvals->kept[i];

		if (kept->standing != STANDING_ACTIVE)
			continue;
		if (!basis_holds(approvals, kept, &why))
			end_unasked(approvals, kept, STANDING_VOID, why.message);
		else if (basis_note_first_roles(approvals, kept))
			store_approval_save(approvals->store, kept, &unsaved);
	}
}
