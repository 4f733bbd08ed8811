#include "core/store/visibility.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "core/policy/roles.h"

void visibility_add(struct visibility *visibility, struct target target)
{
	visibility->targets =
		xreallocarray(visibility->targets, visibility->target_count + 1, sizeof(target));
	visibility->targets[visibility->target_count++] = target;
}

bool visibility_equal(const struct visibility *a, const struct visibility *b)
{
	if (a->target_count != b->target_count)
		return false;
	for (size_t i = 0; i < a->target_count; i++)
		if (!target_equal(a->targets[i], b->targets[i]))
			return false;
	return a->everything == b->everything && a->agent == b->agent &&
	       a->except_ungranted == b->except_ungranted && text_equal(a->user, b->user) &&
	       text_equal(a->on_behalf_of, b->on_behalf_of);
}

static bool has_target(const struct visibility *visibility, struct target target)
{
	if (visibility->everything && !(visibility->except_ungranted && target_needs_grant(target)))
		return true;
	for (size_t i = 0; i < visibility->target_count; i++)
		if (target_covers(visibility->targets[i], target))
			return true;
	return false;
}

static bool is_own(const struct visibility *visibility, const char *user, const char *trigger,
                   const char *on_behalf_of)
{
	if (!visibility->user || !text_equal(visibility->user, user))
		return false;
	return !visibility->agent || (!text_equal(trigger, trigger_names[TRIGGER_MANUAL]) &&
	                              text_equal(visibility->on_behalf_of, on_behalf_of));
}

bool visibility_has_run(const struct visibility *visibility, const struct run *run)
{
	bool in_workspace = run->target.kind == TARGET_PRIVATE;
	bool keeps_to_chat = visibility->chat_stopped || (visibility->agent && in_workspace);

	if (keeps_to_chat && !text_equal(visibility->chat, run->chat))
		return false;
	return is_own(visibility, run->user, run->trigger, run->on_behalf_of) ||
	       has_target(visibility, run->target);
}

bool visibility_has_approval(const struct visibility *visibility, const struct approval *approval)
{
	const json_t *target;
	size_t i;

	if ((visibility->everything && !visibility->except_ungranted) ||
	    is_own(visibility, approval->requested_by, approval->trigger, approval->on_behalf_of))
		return true;
	json_array_foreach (approval->targets, i, target)
		if (!has_target(visibility, approval_target(target)))
			return false;
	return json_array_size(approval->targets) > 0;
}

void visibility_clear(struct visibility *visibility)
{
	free(visibility->targets);
	free(visibility->user);
	free(visibility->on_behalf_of);
	free(visibility->chat);
	*visibility = (struct visibility){0};
}
