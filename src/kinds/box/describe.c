#include "kinds/box/describe.h"

#include <string.h>

#include "base/json.h"
#include "kinds/box/egress/network.h"
#include "kinds/box/halt.h"

const struct engine *group_engine(const struct box_group *group)
{
	return engine_named(field_text(group->options, "engine"));
}

bool group_can(const struct box_group *group, enum ability ability)
{
	return field_bool(group->enforces, ability_names[ability]);
}

/* For a group that no probe has asked, the runtime's name must tell. */
static bool uses_gvisor(const struct box_group *group)
{
	if (field_given(group->options, "gvisor"))
		return field_bool(group->options, "gvisor");
	return group->engine && (strstr(group->engine, "runsc") || strstr(group->engine, "gvisor"));
}

struct engine_group group_for_engine(const struct box_group *group)
{
	struct engine_group described = {.token = group->token,
	                                 .runtime = group->runtime,
	                                 .uses_gvisor = uses_gvisor(group),
	                                 .needs_ulimits = group->needs_ulimits};

	for (enum ability ability = 0; ability < ABILITY_COUNT; ability++)
		described.can[ability] = group_can(group, ability);
	return described;
}

struct engine_box box_for_engine(const struct box *box)
{
	return (struct engine_box){group_for_engine(box->group), box->handle};
}

void box_script_attach(struct buf *script, const struct box *box)
{
	group_engine(box->group)->attach(script, box_for_engine(box));
}

static enum engine_state likely_state(const struct box *box)
{
	bool is_suspended = box->state == BOX_SUSPENDED;

	if (halt_was_sent(box) || (is_suspended && box->suspend_mode == SUSPEND_FROZEN))
		return ENGINE_FROZEN;
	if (box->tasks)
		return ENGINE_UNKNOWN;
	if (is_suspended)
		return box->suspend_mode == SUSPEND_DISK ? ENGINE_STOPPED : ENGINE_UNKNOWN;
	return box->awake ? ENGINE_RUNNING : ENGINE_UNKNOWN;
}

void box_script_start(struct buf *script, const struct box *box)
{
	struct engine_network network = network_for_engine(box);

	group_engine(box->group)->start(script, box_for_engine(box), likely_state(box), &network);
	engine_network_free(&network);
}
