#include "core/store/visibility.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "core/policy/box_target.h"
#include "core/policy/roles.h"

static bool has_vm(const struct visibility *visibility, int64_t vm_id)
{
	if (visibility->everything && !(visibility->except_ungranted && vm_id < 0))
		return true;
	for (size_t i = 0; i < visibility->vm_count; i++)
		if (visibility->vm_ids[i] == vm_id ||
		    visibility->vm_ids[i] == wider_audience(vm_id))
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
	bool in_workspace = run->vm_id <= FIRST_WORKSPACE_AUDIENCE;
	bool keeps_to_chat = visibility->chat_stopped || (visibility->agent && in_workspace);

	if (keeps_to_chat && !text_equal(visibility->chat, run->chat))
		return false;
	return is_own(visibility, run->user, run->trigger, run->on_behalf_of) ||
	       has_vm(visibility, run->vm_id);
}

bool visibility_has_approval(const struct visibility *visibility, const struct approval *approval)
{
	const json_t *target;
	size_t i;

	if ((visibility->everything && !visibility->except_ungranted) ||
	    is_own(visibility, approval->requested_by, approval->trigger, approval->on_behalf_of))
		return true;
	json_array_foreach (approval->targets, i, target)
		if (!has_vm(visibility, field_int(target, "vm_id", 0)))
			return false;
	return json_array_size(approval->targets) > 0;
}

void visibility_clear(struct visibility *visibility)
{
	free(visibility->vm_ids);
	free(visibility->user);
	free(visibility->on_behalf_of);
	free(visibility->chat);
	*visibility = (struct visibility){0};
}
