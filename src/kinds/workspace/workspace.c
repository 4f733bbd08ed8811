#include "kinds/workspace/workspace.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/io.h"
#include "base/json.h"
#include "base/text.h"
#include "core/policy/checks.h"
#include "kinds/box/access.h"
#include "kinds/box/boxes.h"
#include "kinds/box/owner.h"

bool workspaces_are_set_up(const struct config *config)
{
	return config_text(config, SETTING_WORKSPACE_GROUP) &&
	       config_text(config, SETTING_WORKSPACE_IMAGE);
}

struct program_settings workspace_program_settings(const struct config *config)
{
	return (struct program_settings){
		.added = config_text(config, SETTING_WORKSPACE_PROGRAMS),
		.denied = config_text(config, SETTING_WORKSPACE_PROGRAMS_DENIED),
	};
}

/* One whose creation a crash cut short goes with the next check of its group. */
static bool is_unwanted(const struct box *box)
{
	return box->state == BOX_DELETING || (box->state == BOX_CREATING && !box->tasks);
}

struct box *workspace_of(const struct sandboxes *sandboxes, const struct actor *actor)
{
	EACH_RECORD (struct box, box, sandboxes->boxes)
		if (!is_unwanted(box) && owner_is_chat(box_owner(box), actor))
			return box;
	return NULL;
}

enum gate_action workspace_decide_release(const struct gate_question *question, struct error *why)
{
	if (question_is_read_only(question)) {
		error_set(why, REASON_READ_ONLY,
		          "Rejected, since a read-only context can't let anything out of a "
		          "workspace.");
		return GATE_REFUSE;
	}
	if (question->order->break_glass) {
		error_set(why, REASON_FORBIDDEN, "A pull request always waits for approval.");
		return GATE_REFUSE;
	}
	error_set(why, REASON_NEEDS_APPROVAL, "%s", gate_judgement(question)->why);
	return GATE_HOLD;
}

static bool may_have_one(const struct config *config, const struct actor *actor, struct error *err)
{
	if (!actor->chat)
		return failure(
			err, REASON_INVALID,
			"A workspace belongs to an agent's chat, and this connection has "
			"none. Use `sandboxvm mcp`, or `sandboxvm box create` for a sandbox.");
	if (!workspaces_are_set_up(config))
		return failure(err, REASON_FORBIDDEN,
		               "Workspaces are not set up. An administrator must set "
		               "workspace_group and workspace_image.");
	return true;
}

/* Commands that get a credential trust the image's programs, and any member can import one. */
bool workspace_image_is_fit(const struct sandboxes *sandboxes, struct error *err)
{
	const struct config *config = sandboxes->config;
	const char *group_name = config_text(config, SETTING_WORKSPACE_GROUP);
	const char *image_name = config_text(config, SETTING_WORKSPACE_IMAGE);
	const struct box_group *group = group_named(sandboxes, group_name);

	if (!group)
		return failure(
			err, REASON_NOT_FOUND,
			"There is no group %s, which workspace_group names. An administrator "
			"must add it, or correct the setting.",
			group_name);

	const struct box_asset *image = asset_named(sandboxes, group, ASSET_IMAGE, image_name);

	if (!image)
		return failure(err, REASON_NOT_FOUND,
		               "The group %s has no image %s, which workspace_image names. An "
		               "administrator must add it, or correct the setting.",
		               group_name, image_name);
	if (image->by_admin)
		return true;
	return failure(err, REASON_FORBIDDEN,
	               "The image %s was added by %s, and workspaces need one that an "
	               "administrator added. An administrator must replace it.",
	               image_name, image->created_by);
}

static bool may_create(const struct sandboxes *sandboxes, const struct actor *actor,
                       struct error *err)
{
	int64_t most = config_int(sandboxes->config, SETTING_USER_WORKSPACES), count = 0;

	if (!workspace_image_is_fit(sandboxes, err))
		return false;
	EACH_RECORD (const struct box, box, sandboxes->boxes)
		count += !is_unwanted(box) && owner_is_account(box_owner(box), actor);
	if (count < most)
		return true;
	return failure(err, REASON_QUOTA_EXCEEDED,
	               "%s has %" PRId64 " workspaces, the limit (max_workspaces_per_user). Ask "
	               "that person to delete those of finished chats.",
	               actor->on_behalf_of ? actor->on_behalf_of : actor->user, count);
}

static void create(struct sandboxes *sandboxes, const struct asker *asker)
{
	const struct config *config = sandboxes->config;
	struct error err;

	if (!may_create(sandboxes, asker->actor, &err)) {
		asker_answer(asker, NULL, &err);
		return;
	}

	char *token = random_hex(4), *name = xasprintf("ws-%s", token);
	json_t *params = json_object();

	set_text(params, "name", name);
	set_text(params, "group", config_text(config, SETTING_WORKSPACE_GROUP));
	set_text(params, "image", config_text(config, SETTING_WORKSPACE_IMAGE));
	set_text(params, "tier", config_text(config, SETTING_WORKSPACE_TIER));
	set_int(params, "idle_seconds", config_int(config, SETTING_WORKSPACE_IDLE));
	set_int(params, "delete_after_seconds", config_int(config, SETTING_WORKSPACE_KEEP));
	json_object_set_new(params, "workspace", owner_new(asker->actor));
	box_create(sandboxes, asker, params);
	json_decref(params);
	free(name);
	free(token);
}

void workspace_open(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	const struct box *box = workspace_of(sandboxes, asker->actor);
	struct error err;

	if (!may_have_one(sandboxes->config, asker->actor, &err))
		asker_answer(asker, NULL, &err);
	else if (!box)
		create(sandboxes, asker);
	else if (box->state == BOX_CREATING)
		task_postpone(sandboxes, asker, params, workspace_open);
	else
		asker_answer(asker, box_to_json(sandboxes, box), NULL);
}
