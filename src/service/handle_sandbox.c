/* Requests about groups, images, snapshots, volumes and sandboxes. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "kinds/box/access.h"
#include "kinds/box/assets.h"
#include "kinds/box/boxes.h"
#include "kinds/box/groups.h"
#include "service/call_input.h"
#include "service/handlers.h"
#include "service/session.h"

struct pending {
	struct call *call;
	int64_t run_id;
	struct call_input *call_input; /* if the run takes its input from the call */
};

static void on_done(void *argument, json_t *result, const struct error *err)
{
	struct pending *pending = argument;

	call_input_free(pending->call_input);
	if (json_is_array(result)) {
		for (size_t i = 0; i < json_array_size(result); i++)
			call_item(pending->call, json_incref(json_array_get(result, i)));
		json_decref(result);
		result = json_object();
	}
	/* A refusal by the gate is on record as a run. */
	if (result)
		call_reply(pending->call, result);
	else if (pending->run_id)
		call_fail(pending->call, err);
	else
		call_refuse(pending->call, err);
	free(pending);
}

static void on_recorded(void *argument, struct job *job)
{
	struct pending *pending = argument;

	pending->run_id = job->run->id;
	if (job->batch->order->streamed && !run_is_over(job->run) &&
	    !call_is_abandoned(pending->call))
		pending->call_input = call_input_new(pending->call, job);
}

static void on_progress(void *argument, int64_t run_id, const char *data, size_t len)
{
	struct pending *pending = argument;

	if (!call_is_congested(pending->call))
		call_output(pending->call, run_id, STREAM_ERR, data, len);
}

static void on_abort(struct call *call, bool interrupt)
{
	const struct pending *pending = call->data;
	struct job *job = job_find(call->service->scheduler, pending->run_id);
	struct error why;

	error_set(&why, REASON_CANCELLED, "Cancelled by %s.", call_user(call));
	if ((interrupt || pending->call_input) && job)
		job_stop(job, &why);
}

static bool on_input(struct call *call, enum input_kind kind, const char *data, size_t len)
{
	const struct pending *pending = call->data;

	return pending->call_input && call_input_take(pending->call_input, kind, data, len);
}

struct asker call_asker(struct call *call)
{
	struct pending *pending = xcalloc(1, sizeof(*pending));

	pending->call = call;
	call->data = pending;
	call->on_abort = on_abort;
	call->on_input = on_input;
	return (struct asker){.actor = &call->session->actor,
	                      .done = on_done,
	                      .recorded = on_recorded,
	                      .progress = on_progress,
	                      .context = pending,
	                      .ticket = call_ticket(call)};
}

void call_operate(struct call *call, sandbox_operation *operate)
{
	struct asker asker = call_asker(call);
	json_t *params =
		json_incref(call->params); /* the call may end before the operation returns */

	operate(call->service->sandboxes, &asker, params);
	json_decref(params);
}

static bool check_visible(const struct call *call, const struct box_group *group, struct error *err)
{
	struct rights rights = call_rights(call);

	if (group_is_visible(call->service->sandboxes, &rights, group))
		return true;
	return failure(err, REASON_PERMISSION_DENIED,
	               "%s has no grant on the group %s. An administrator can give one: sandboxvm "
	               "group grant %s %s",
	               call_user(call), group->name, group->name, call_user(call));
}

/* Leaves *group NULL if the request names none. */
static bool find_group(const struct call *call, const char *key, const struct box_group **group,
                       struct error *err)
{
	const char *name = field_text(call->params, key);
	struct rights rights = call_rights(call);

	*group = NULL;
	if (!name)
		return true;
	*group = group_find(call->service->sandboxes, &rights, name, err);
	if (!*group)
		return false;
	return check_visible(call, *group, err);
}

static int by_name(const void *a, const void *b)
{
	const json_t *first = *(json_t *const *)a, *second = *(json_t *const *)b;
	int order = strverscmp(field_text(first, "name"), field_text(second, "name"));

	return order ? order
	             : strverscmp(field_text_or(first, "group", ""),
	                          field_text_or(second, "group", ""));
}

/* Takes over items, and returns the reply. */
static json_t *send_sorted(struct call *call, json_t *items)
{
	size_t count = json_array_size(items);
	json_t **sorted = xcalloc(count + 1, sizeof(*sorted));

	for (size_t i = 0; i < count; i++)
		sorted[i] = json_incref(json_array_get(items, i));
	qsort(sorted, count, sizeof(*sorted), by_name);
	for (size_t i = 0; i < count; i++)
		call_item(call, sorted[i]);
	free(sorted);
	json_decref(items);
	return json_object();
}

json_t *answer_group_list(struct call *call, struct error *err UNUSED)
{
	const struct sandboxes *sandboxes = call->service->sandboxes;
	struct rights rights = call_rights(call);
	json_t *items = json_array();

	EACH_RECORD (const struct box_group, group, sandboxes->groups)
		if (group_is_visible(sandboxes, &rights, group))
			json_array_append_new(items, group_to_json(sandboxes, group));
	return send_sorted(call, items);
}

json_t *answer_group_get(struct call *call, struct error *err)
{
	const struct box_group *group;

	if (!find_group(call, "name", &group, err) || !group)
		return NULL;
	return group_to_json(call->service->sandboxes, group);
}

static json_t *list_assets(struct call *call, enum asset_kind kind, struct error *err)
{
	const struct sandboxes *sandboxes = call->service->sandboxes;
	struct rights rights = call_rights(call);
	const struct box_group *only;

	if (!find_group(call, "group", &only, err))
		return NULL;

	json_t *items = json_array();

	EACH_RECORD (const struct box_asset, asset, sandboxes->assets)
		if (asset->kind == kind && (!only || asset->group_id == only->id) &&
		    asset_is_visible(sandboxes, &rights, asset))
			json_array_append_new(items, asset_to_json(sandboxes, asset));
	return send_sorted(call, items);
}

json_t *answer_image_list(struct call *call, struct error *err)
{
	return list_assets(call, ASSET_IMAGE, err);
}

json_t *answer_snapshot_list(struct call *call, struct error *err)
{
	return list_assets(call, ASSET_SNAPSHOT, err);
}

json_t *answer_volume_list(struct call *call, struct error *err)
{
	return list_assets(call, ASSET_VOLUME, err);
}

json_t *answer_box_list(struct call *call, struct error *err)
{
	const struct sandboxes *sandboxes = call->service->sandboxes;
	struct rights rights = call_rights(call);
	const struct box_group *only;

	if (!find_group(call, "group", &only, err))
		return NULL;

	json_t *items = json_array();

	EACH_RECORD (const struct box, box, sandboxes->boxes)
		if ((!only || box->group == only) && box_is_visible(sandboxes, &rights, box))
			json_array_append_new(items, box_to_json(sandboxes, box));
	return send_sorted(call, items);
}

static bool may_see_box(const struct call *call, const struct box *box, struct error *err)
{
	struct rights rights = call_rights(call);

	if (box_is_visible(call->service->sandboxes, &rights, box))
		return true;
	if (box_owner(box))
		return failure(err, REASON_PERMISSION_DENIED,
		               "%s is someone else's workspace. `sandboxvm workspace list` shows "
		               "yours.",
		               box->name);
	if (!check_visible(call, box->group, err))
		return false;
	return refuse_as_private("sandbox", box->name, box->created_by, err);
}

json_t *answer_box_get(struct call *call, struct error *err)
{
	const struct sandboxes *sandboxes = call->service->sandboxes;
	struct rights rights = call_rights(call);
	const struct box *box = box_find(sandboxes, &rights, field_text(call->params, "name"), err);

	if (!box || !may_see_box(call, box, err))
		return NULL;
	return box_to_json(sandboxes, box);
}
