#include "sandbox/reconcile.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "sandbox/access.h"
#include "sandbox/podman.h"

enum {
	FIRST_RETRY_MS = 5000,
	CHECK_EVERY_MS = 3600 * 1000,
};

static const char list_text[] =
#include "sandbox/list.sh.inc"
	;

struct comparison {
	struct sandboxes *sandboxes;
	struct box_group *group;
	const char *user;
	uint64_t listed_at;
	/* Handles and their states. What a record accounts for is taken out; the rest must go. */
	json_t *boxes, *images, *volumes;
	int64_t lost, corrected;
};

static void read_listing(struct comparison *comparison, const char *text)
{
	struct strlist lines = {0};

	strlist_split(&lines, text, "\n");
	for (size_t i = 0; i < lines.len; i++) {
		struct strlist words = {0};

		strlist_split(&words, lines.items[i], " ");
		if (words.len > 1 && podman_handle_is_ours(comparison->group, words.items[1]))
			set_text(text_equal(words.items[0], "box")     ? comparison->boxes
			         : text_equal(words.items[0], "image") ? comparison->images
			                                               : comparison->volumes,
			         words.items[1], words.len > 2 ? words.items[2] : "");
		strlist_free(&words);
	}
	strlist_free(&lines);
}

/* Podman 4.3 says Up and Paused where later ones say running and paused. */
static void correct_state(struct comparison *comparison, struct box *box, const char *seen)
{
	bool running = strcmp(seen, "Up") == 0 || strcmp(seen, "running") == 0;
	bool frozen = strcasecmp(seen, "paused") == 0;
	bool was_frozen = box->state == BOX_SUSPENDED && box->suspend_mode == SUSPEND_FROZEN;

	box->awake = running;
	if (running == (box->state == BOX_READY) && frozen == was_frozen)
		return;
	comparison->corrected++;
	if (running)
		box_set_running(comparison->sandboxes, box);
	else
		box_set_suspended(comparison->sandboxes, box,
		                  frozen ? SUSPEND_FROZEN : SUSPEND_DISK);
}

static bool is_doomed(const struct comparison *comparison, enum box_state state)
{
	return state == BOX_DELETING || state == BOX_CREATING ||
	       comparison->group->state == BOX_DELETING;
}

static void compare_box(struct comparison *comparison, struct box *box)
{
	const char *seen = field_text(comparison->boxes, box->handle);
	bool busy = box->tasks || box->users || box->changed > comparison->listed_at;
	struct error let_go;

	if (is_doomed(comparison, box->state) && !box->tasks && (seen || !busy)) {
		if (!seen)
			box_drop(comparison->sandboxes, box, NULL, &let_go);
		return;
	}
	if (seen && !busy)
		correct_state(comparison, box, seen);
	json_object_del(comparison->boxes, box->handle);
	if (seen || busy)
		return;

	struct deed deed = {comparison->user, "box.lost", box_to_json(comparison->sandboxes, box),
	                    NULL};

	comparison->lost += box_drop(comparison->sandboxes, box, &deed, &let_go);
}

static void compare_asset(struct comparison *comparison, struct box_asset *asset)
{
	json_t *listed = asset->kind == ASSET_VOLUME ? comparison->volumes : comparison->images;
	bool seen = json_object_get(listed, asset->handle) != NULL;
	bool busy = asset->tasks || asset->changed > comparison->listed_at;
	struct error let_go;

	/* A new image is tried out in a container of the same name. */
	if (asset->tasks)
		json_object_del(comparison->boxes, asset->handle);
	if (is_doomed(comparison, asset->state) && !asset->tasks && (seen || !busy)) {
		if (!seen)
			asset_drop(comparison->sandboxes, asset, NULL, &let_go);
		return;
	}
	json_object_del(listed, asset->handle);
	if (seen || busy)
		return;

	char *action = xasprintf("%s.lost", asset_kind_names[asset->kind]);
	struct deed deed = {comparison->user, action, asset_to_json(comparison->sandboxes, asset),
	                    NULL};

	comparison->lost += asset_drop(comparison->sandboxes, asset, &deed, &let_go);
	free(action);
}

static void compare(struct comparison *comparison)
{
	const struct sandboxes *sandboxes = comparison->sandboxes;

	for (size_t i = sandboxes->boxes.len; i--;) {
		struct box *box = sandboxes->boxes.items[i];

		if (box->group == comparison->group)
			compare_box(comparison, box);
	}
	for (size_t i = sandboxes->assets.len; i--;) {
		struct box_asset *asset = sandboxes->assets.items[i];

		if (asset->group_id == comparison->group->id && asset->handle)
			compare_asset(comparison, asset);
	}
}

static bool has_running_box(const struct sandboxes *sandboxes, const struct box_group *group)
{
	EACH_RECORD (const struct box, box, sandboxes->boxes)
		if (box->group == group && box->state == BOX_READY)
			return true;
	return false;
}

/* One whole check: listings, with at most one sweep between them. */
struct check {
	struct sandboxes *sandboxes;
	struct asker asker;
	int64_t group_id;
	int64_t lost, corrected, removed;
	bool swept;
};

static void plan_next(const struct check *check, struct box_group *group, bool failed)
{
	int64_t wait_ms = CHECK_EVERY_MS;

	if (failed && (int64_t)FIRST_RETRY_MS << group->failed_checks < CHECK_EVERY_MS)
		wait_ms = (int64_t)FIRST_RETRY_MS << group->failed_checks++;
	if (!failed)
		group->failed_checks = 0;
	if (!group->check_at && (failed || has_running_box(check->sandboxes, group)))
		group->check_at = clock_wall_ms() + wait_ms;
	group->checking = false;
}

static void conclude(struct check *check, const struct error *failed)
{
	struct box_group *group = record_with_id(&check->sandboxes->groups, check->group_id);
	json_t *result = failed ? NULL : group_to_json(check->sandboxes, group);
	struct error unsaved;

	if (group)
		plan_next(check, group, failed != NULL);
	if (result) {
		set_int(result, "lost", check->lost);
		set_int(result, "corrected", check->corrected);
		set_int(result, "removed", check->removed);
	}
	if (group && result && group->state == BOX_DELETING &&
	    !group_drop(check->sandboxes, group, NULL, &unsaved)) {
		plan_next(check, group, true);
		json_decref(result);
		result = NULL;
		failed = &unsaved;
	}
	asker_answer(&check->asker, result, failed);
	free(check);
}

static void on_step_refused(void *check, json_t *result UNUSED, const struct error *err)
{
	conclude(check, err);
}

static struct task *step_new(struct check *check, const struct actor *actor, const char *text)
{
	struct asker asker = {.actor = actor, .done = on_step_refused, .context = check};
	struct task *task = task_new(check->sandboxes, &asker, "%s", text);

	task->group_id = check->group_id;
	podman_begin(&task->script, task_group(task));
	return task;
}

static void list(struct check *check, const struct actor *actor);

static void settle_sweep(struct task *task, const struct error *failed)
{
	if (failed)
		conclude(task->asker.context, failed);
	else
		list(task->asker.context, &task->actor);
}

static void sweep(struct check *check, const struct actor *actor,
                  const struct comparison *comparison)
{
	struct task *task = step_new(check, actor, "remove what has no record or was deleted");
	const char *handle;
	const json_t *state;

	json_object_foreach (comparison->boxes, handle, state)
		podman_remove_box(&task->script, handle);
	json_object_foreach (comparison->images, handle, state)
		podman_remove_asset(&task->script, ASSET_IMAGE, handle);
	json_object_foreach (comparison->volumes, handle, state)
		podman_remove_asset(&task->script, ASSET_VOLUME, handle);
	podman_end_removals(&task->script);
	task->order->timeout_seconds = LONG_TASK_SECONDS;
	task->settle = settle_sweep;
	check->swept = true;
	task_start(task);
}

static void act_on_listing(struct check *check, const struct task *task)
{
	struct comparison comparison = {.sandboxes = check->sandboxes,
	                                .group = task_group(task),
	                                .user = task->actor.user,
	                                .listed_at = task->clock,
	                                .boxes = json_object(),
	                                .images = json_object(),
	                                .volumes = json_object()};
	struct error err;

	read_listing(&comparison, buf_str(&task->printed));
	compare(&comparison);
	check->lost += comparison.lost;
	check->corrected += comparison.corrected;

	size_t strays = json_object_size(comparison.boxes) + json_object_size(comparison.images) +
	                json_object_size(comparison.volumes);

	if (strays && !check->swept) {
		check->removed = (int64_t)strays;
		sweep(check, &task->actor, &comparison);
	} else if (strays && comparison.group->state == BOX_DELETING) {
		error_set(&err, REASON_FAILED,
		          "Podman on %s still has some of the group. Try again.",
		          comparison.group->vm);
		conclude(check, &err);
	} else {
		conclude(check, NULL);
	}
	json_decref(comparison.boxes);
	json_decref(comparison.images);
	json_decref(comparison.volumes);
}

static void settle_listing(struct task *task, const struct error *failed)
{
	struct error err;

	if (!failed && !task_found(task, "whole")) {
		error_set(&err, REASON_FAILED, "Podman's list was cut short. Try again.");
		failed = &err;
	}
	if (failed)
		conclude(task->asker.context, failed);
	else
		act_on_listing(task->asker.context, task);
}

static void list(struct check *check, const struct actor *actor)
{
	struct task *task = step_new(check, actor, "list the group's containers");

	if (task_group(task)->state == BOX_DELETING)
		buf_adds(&task->script, "command -v podman >/dev/null || exec echo whole yes\n");
	buf_adds(&task->script, list_text);
	task->order->changes = false;
	task->settle = settle_listing;
	task_start(task);
}

void reconcile(struct sandboxes *sandboxes, const struct asker *asker, struct box_group *group)
{
	struct check *check = xmalloc(sizeof(*check));

	*check = (struct check){.sandboxes = sandboxes,
	                        .asker = {.done = asker->done, .context = asker->context},
	                        .group_id = group->id};
	group->checking = true;
	group->check_at = 0;
	list(check, asker->actor);
}
