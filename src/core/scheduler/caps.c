#include "core/scheduler/caps.h"

#include "core/scheduler/queue.h"

static const struct {
	enum setting setting;
	const char *noun;
} caps[RUN_CAP_COUNT] = {
	[RUN_CAP_FOLLOWS] = {SETTING_MAX_FOLLOWS, "follow"},
	[RUN_CAP_SHELLS] = {SETTING_MAX_SHELLS, "shell"},
	[RUN_CAP_BOX_SHELLS] = {SETTING_BOX_SHELLS, "shell"},
	[RUN_CAP_FORWARDS] = {SETTING_MAX_FORWARDS, "tunnel"},
};

static bool has_room(const struct job *job, size_t wanted, struct error *why)
{
	enum setting setting = caps[job->cap].setting;
	size_t limit = (size_t)config_int(job->scheduler->config, setting);
	/* Agents have no such runs, so none is kept for them. */
	struct share_claim claim = {.shared = job->scheduler->inventory->shared};
	struct share_counts held = queue_count_capped(job);
	size_t room = 0;

	while (held.all < limit && share_allows(&claim, &held, limit)) {
		share_add_own(&claim, &held);
		room++;
	}
	if (wanted <= room)
		return true;

	const char *kept = held.all < limit ? ", and the last is kept for someone else" : "";

	if (!room)
		return failure(why, REASON_BUSY,
		               "No further %s can be opened: the limit is %zu (%s)%s. "
		               "`sandboxvm runs list --status running` shows whose are open.",
		               caps[job->cap].noun, limit, setting_name(setting), kept);
	return failure(why, REASON_BUSY,
	               "Nothing started: this takes %zu %ss, and there is room for %zu. The limit "
	               "is %zu (%s)%s. Name fewer targets.",
	               wanted, caps[job->cap].noun, room, limit, setting_name(setting), kept);
}

static bool all_fit(const struct submission *submission, struct error *why)
{
	const struct job *first[RUN_CAP_COUNT] = {0};
	size_t wanted[RUN_CAP_COUNT] = {0};

	for (size_t i = 0; i < submission->len; i++) {
		const struct job *job = submission->jobs[i];

		if (run_is_over(job->run))
			continue;
		if (!wanted[job->cap]++)
			first[job->cap] = job;
	}
	for (enum run_cap cap = RUN_CAP_NONE + 1; cap < RUN_CAP_COUNT; cap++)
		if (first[cap] && !has_room(first[cap], wanted[cap], why))
			return false;
	return true;
}

bool caps_admit(struct submission *submission)
{
	struct error why;

	if (all_fit(submission, &why))
		return true;
	for (size_t i = 0; i < submission->len; i++)
		if (!run_is_over(submission->jobs[i]->run))
			job_set_end(submission->jobs[i], RUN_BLOCKED, &why);
	return false;
}
