#include "kinds/box/reconcile.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "kinds/box/access.h"
#include "kinds/box/halt.h"
#include "kinds/box/recover.h"

enum {
	FIRST_RETRY_MS = 5000,
	CHECK_EVERY_MS = 3600 * 1000,
	/* A script that was cut off may still finish, but not after this long. */
	ABANDONED_FOR_MS = 2 * LONG_TASK_SECONDS * 1000,
	/* So that their descriptions fit in what a task may print. */
	MOST_RECOVERED_AT_ONCE = 100,
};

/* One whole check: listings, with recoveries and at most one removal between them. */
struct check {
	struct sandboxes *sandboxes;
	struct asker asker;
	int64_t group_id;
	int64_t lost, corrected, removed, recovered;
	struct engine_things strays; /* that are being inspected */
	bool recovery_is_stuck;
	bool kept_group; /* that was to be deleted if empty */
};

struct comparison {
	struct check *check;
	struct sandboxes *sandboxes;
	struct box_group *group;
	const char *user;
	uint64_t listed_at;
	/* Handles and their states. What a record accounts for is taken out. */
	json_t *boxes, *images, *volumes;
	struct strlist unwanted; /* handles that are being deleted */
	struct strlist trials;   /* containers that hold nobody's work */
};

static void set_states(json_t *states, const struct strlist *handles, enum engine_state state)
{
	for (size_t i = 0; i < handles->len; i++)
		set_int(states, handles->items[i], state);
}

static void take_listing(struct comparison *comparison, const struct listing_reply *listing)
{
	set_states(comparison->boxes, &listing->things.boxes, ENGINE_STOPPED);
	set_states(comparison->boxes, &listing->running, ENGINE_RUNNING);
	set_states(comparison->boxes, &listing->frozen, ENGINE_FROZEN);
	set_states(comparison->images, &listing->things.images, ENGINE_UNKNOWN);
	set_states(comparison->volumes, &listing->things.volumes, ENGINE_UNKNOWN);
}

static void correct_state(struct comparison *comparison, struct box *box, enum engine_state seen)
{
	bool running = seen == ENGINE_RUNNING, frozen = seen == ENGINE_FROZEN;
	bool was_frozen = box->state == BOX_SUSPENDED && box->suspend_mode == SUSPEND_FROZEN;

	box->awake = running;
	/* A halt that failed may have frozen it without cutting its network, and must be retried.
	 */
	if (frozen && halt_is_pending(comparison->sandboxes, box))
		return;
	if (running == (box->state == BOX_READY) && frozen == was_frozen)
		return;
	comparison->check->corrected++;
	if (running)
		box_set_running(comparison->sandboxes, box);
	else
		box_set_suspended(comparison->sandboxes, box,
		                  frozen ? SUSPEND_FROZEN : SUSPEND_DISK);
}

void reconcile_abandon(struct sandboxes *sandboxes, struct box_group *group, const char *handle)
{
	struct error ignored; /* it is then recovered, for a person to delete */

	if (!field_given(group->options, "abandoned"))
		json_object_set_new(group->options, "abandoned", json_object());
	set_int(json_object_get(group->options, "abandoned"), handle, clock_wall_ms());
	group_save(sandboxes, group, NULL, &ignored);
}

static bool is_listed(const struct comparison *comparison, const char *handle)
{
	return json_object_get(comparison->boxes, handle) ||
	       json_object_get(comparison->images, handle) ||
	       json_object_get(comparison->volumes, handle);
}

static void compare_abandoned(struct comparison *comparison)
{
	json_t *abandoned = json_object_get(comparison->group->options, "abandoned"), *since;
	const char *handle;
	void *next;

	json_object_foreach_safe(abandoned, next, handle, since)
	{
		if (is_listed(comparison, handle))
			strlist_add(&comparison->unwanted, handle);
		else if (json_integer_value(since) < clock_wall_ms() - ABANDONED_FOR_MS)
			json_object_del(abandoned, handle);
	}
}

static bool is_unwanted(const struct comparison *comparison, enum box_state state)
{
	return state == BOX_DELETING || state == BOX_CREATING ||
	       comparison->group->state == BOX_DELETING;
}

static void compare_box(struct comparison *comparison, struct box *box)
{
	const json_t *seen = json_object_get(comparison->boxes, box->handle);
	bool busy = box->tasks || box->users || box->changed > comparison->listed_at;
	struct error ignored;

	if (is_unwanted(comparison, box->state) && !box->tasks && (seen || !busy)) {
		if (seen)
			strlist_add(&comparison->unwanted, box->handle);
		else
			box_drop(comparison->sandboxes, box, NULL, &ignored);
		return;
	}
	if (seen && !busy)
		correct_state(comparison, box, (enum engine_state)json_integer_value(seen));
	json_object_del(comparison->boxes, box->handle);
	if (seen || busy)
		return;

	struct audit_note note = {comparison->user, "box.lost",
	                          box_to_json(comparison->sandboxes, box), NULL};

	comparison->check->lost += box_drop(comparison->sandboxes, box, &note, &ignored);
}

static void compare_asset(struct comparison *comparison, struct box_asset *asset)
{
	json_t *listed = asset->kind == ASSET_VOLUME ? comparison->volumes : comparison->images;
	bool seen = json_object_get(listed, asset->handle) != NULL;
	bool busy = asset->tasks || asset->changed > comparison->listed_at;
	struct error ignored;

	if (asset->tasks)
		json_object_del(comparison->boxes, asset->handle);
	if (is_unwanted(comparison, asset->state) && !asset->tasks && (seen || !busy)) {
		strlist_add(&comparison->unwanted, asset->handle);
		if (!seen)
			asset_drop(comparison->sandboxes, asset, NULL, &ignored);
		return;
	}
	json_object_del(listed, asset->handle);
	if (seen || busy)
		return;

	char *action = xasprintf("%s.lost", asset_kind_names[asset->kind]);
	struct audit_note note = {comparison->user, action,
	                          asset_to_json(comparison->sandboxes, asset), NULL};

	comparison->check->lost += asset_drop(comparison->sandboxes, asset, &note, &ignored);
	free(action);
}

static void compare(struct comparison *comparison)
{
	const struct sandboxes *sandboxes = comparison->sandboxes;
	const char *handle;
	const json_t *state;

	/* A new image is tried out in a container of the same name. */
	json_object_foreach (comparison->images, handle, state)
		if (json_object_get(comparison->boxes, handle))
			strlist_add(&comparison->trials, handle);
	compare_abandoned(comparison);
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

/* NULL if a group that is being deleted can't be dropped. */
static json_t *finish_group(const struct check *check, struct box_group *group, struct error *err)
{
	json_t *result = group_to_json(check->sandboxes, group);

	plan_next(check, group, false);
	set_int(result, "lost", check->lost);
	set_int(result, "corrected", check->corrected);
	set_int(result, "recovered", check->recovered);
	set_int(result, "removed", check->removed);
	if (group->state == BOX_DELETING && !group_drop(check->sandboxes, group, NULL, err))
		json_decrefp(&result);
	return result;
}

static void conclude(struct check *check, const struct error *failed)
{
	struct box_group *group = record_with_id(&check->sandboxes->groups, check->group_id);
	json_t *result = NULL;
	struct error unsaved;

	if (!failed)
		result = finish_group(check, group, &unsaved);
	if (group && !result)
		plan_next(check, group, true);
	asker_answer(&check->asker, result, failed ? failed : &unsaved);
	engine_things_free(&check->strays);
	free(check);
}

static void on_step_failed(void *check, json_t *result UNUSED, const struct error *err)
{
	conclude(check, err);
}

static struct task *step_new(struct check *check, const struct actor *actor,
                             const struct run_kind *kind, const char *text)
{
	struct asker asker = {.actor = actor, .done = on_step_failed, .context = check};
	struct task *task = task_new(check->sandboxes, &asker, kind, "%s", text);

	task->group_id = check->group_id;
	return task;
}

static void list(struct check *check, const struct actor *actor);

static void settle_removal(struct task *task, const struct error *failed)
{
	if (failed)
		conclude(task->asker.context, failed);
	else
		list(task->asker.context, &task->actor);
}

static void remove_unwanted(struct check *check, const struct actor *actor,
                            const struct engine_things *unwanted)
{
	struct task *task = step_new(check, actor, &box_change_kind,
	                             "remove what was deleted or never finished");

	task_engine(task)->remove(&task->script, group_for_engine(task_group(task)), unwanted);
	task->order->timeout_seconds = LONG_TASK_SECONDS;
	task->settle = settle_removal;
	check->removed = (int64_t)engine_things_count(unwanted);
	task_start(task);
}

static void settle_recovery(struct task *task, const struct error *failed)
{
	struct check *check = task->asker.context;

	if (failed) {
		conclude(check, failed);
		return;
	}

	int64_t recovered = recover_strays(task, &check->strays);

	check->recovered += recovered;
	check->recovery_is_stuck = !recovered;
	list(check, &task->actor);
}

static void recover(struct check *check, const struct actor *actor)
{
	struct task *task = step_new(check, actor, &box_look_kind, "inspect what has no record");

	task_engine(task)->inspect(&task->script, group_for_engine(task_group(task)),
	                           &check->strays);
	task->prints_private = true;
	task->settle = settle_recovery;
	task_start(task);
}

static bool must_go(const struct comparison *comparison, const json_t *listed, const char *handle)
{
	const struct box_group *group = comparison->group;

	if (group->state == BOX_DELETING && !field_bool(group->options, ONLY_IF_EMPTY))
		return true;
	if (listed == comparison->boxes && strlist_has(&comparison->trials, handle))
		return true;
	return strlist_has(&comparison->unwanted, handle) ||
	       text_equal(strrchr(handle, '-'), "-probe");
}

/* Only what is known to be unwanted goes. Anything else may hold someone's work. */
static void sort_strays(const struct comparison *comparison, struct engine_things *unwanted,
                        struct engine_things *found)
{
	const struct {
		json_t *listed;
		struct strlist *unwanted, *found;
	} kinds[] = {
		{comparison->volumes, &unwanted->volumes, &found->volumes},
		{comparison->images, &unwanted->images, &found->images},
		{comparison->boxes, &unwanted->boxes, &found->boxes},
	};
	const char *handle;
	const json_t *state;

	for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
		json_object_foreach (kinds[i].listed, handle, state)
			if (must_go(comparison, kinds[i].listed, handle))
				strlist_add(kinds[i].unwanted, handle);
			else if (engine_things_count(found) < MOST_RECOVERED_AT_ONCE)
				strlist_add(kinds[i].found, handle);
}

static void keep_group(struct check *check, struct box_group *group, const char *user)
{
	struct audit_note note = {user, "group.recover", NULL, NULL};
	struct error ignored;

	group->state = BOX_READY;
	note.new = group_to_json(check->sandboxes, group);
	group_save(check->sandboxes, group, &note, &ignored);
	check->kept_group = true;
}

static void take_next_step(struct check *check, const struct task *task,
                           const struct engine_things *unwanted)
{
	struct box_group *group = task_group(task);
	bool any_found = engine_things_count(&check->strays) > 0;
	struct error err;

	if (any_found && group->state == BOX_DELETING)
		keep_group(check, group, task->actor.user);
	if (any_found && !check->recovery_is_stuck) {
		recover(check, &task->actor);
	} else if (engine_things_count(unwanted) && !check->removed) {
		remove_unwanted(check, &task->actor, unwanted);
	} else if (engine_things_count(unwanted) && group->state == BOX_DELETING) {
		error_set(&err, REASON_FAILED, "%s on %s still has some of the group. Try again.",
		          group_engine(group)->title, group->vm);
		conclude(check, &err);
	} else if (check->kept_group) {
		error_set(&err, REASON_INVALID,
		          "The group %s is not empty: %s had some of it without a record, which is "
		          "listed now. --force deletes that with it.",
		          group->name, group->vm);
		conclude(check, &err);
	} else {
		conclude(check, NULL);
	}
}

static void act_on_listing(struct check *check, const struct task *task,
                           const struct listing_reply *listing)
{
	struct comparison comparison = {.check = check,
	                                .sandboxes = check->sandboxes,
	                                .group = task_group(task),
	                                .user = task->actor.user,
	                                .listed_at = task->clock,
	                                .boxes = json_object(),
	                                .images = json_object(),
	                                .volumes = json_object()};
	struct engine_things unwanted = {0};

	take_listing(&comparison, listing);
	compare(&comparison);
	engine_things_free(&check->strays);
	sort_strays(&comparison, &unwanted, &check->strays);
	take_next_step(check, task, &unwanted);
	engine_things_free(&unwanted);
	strlist_free(&comparison.unwanted);
	strlist_free(&comparison.trials);
	json_decref(comparison.boxes);
	json_decref(comparison.images);
	json_decref(comparison.volumes);
}

static void settle_listing(struct task *task, const struct error *failed)
{
	struct check *check = task->asker.context;
	struct error err;

	if (failed) {
		conclude(check, failed);
		return;
	}

	struct listing_reply listing =
		reply_listing(buf_str(&task->printed), task_group(task)->token);

	if (listing.is_whole) {
		act_on_listing(check, task, &listing);
	} else {
		error_set(&err, REASON_FAILED, "%s's list was cut short. Try again.",
		          task_engine(task)->title);
		conclude(check, &err);
	}
	listing_reply_free(&listing);
}

static void list(struct check *check, const struct actor *actor)
{
	struct task *task = step_new(check, actor, &box_look_kind, "list the group's containers");
	const struct box_group *group = task_group(task);

	group_engine(group)->list(&task->script, group_for_engine(group),
	                          group->state == BOX_DELETING);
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
