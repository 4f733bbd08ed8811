/* Requests that move a stream into or out of a sandbox or its group. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "kinds/box/access.h"
#include "kinds/box/assets.h"
#include "kinds/file/put.h"
#include "kinds/ingress/ingress.h"
#include "service/handlers.h"
#include "service/judging.h"
#include "service/session.h"
#include "service/watch.h"

void handle_image_import(struct call *call)
{
	if (field_int(call->params, "size", 0) < 0) {
		call_failf(call, REASON_INVALID, "size can't be negative.");
		return;
	}

	struct asker asker = call_asker(call);
	json_t *params = json_incref(call->params); /* the call may end before the task is made */
	struct task *task = image_import_task(call->service->sandboxes, &asker, params,
	                                      field_text_or(params, "source", "a file"),
	                                      field_int(params, "size", 0));

	if (task) {
		task->order->streamed = true;
		task_start(task);
	}
	json_decref(params);
}

/* Takes over order, which is NULL with err. */
static void run_in_box(struct call *call, struct order *order, struct error *err)
{
	const char *name = field_text(call->params, "name");
	char *target = xasprintf(BOX_PREFIX "%s", name);

	if (order && !name_check("sandbox", name, err)) {
		order_free(order);
		order = NULL;
	}
	if (order)
		call_submit(call, order, &(struct strlist){&target, 1});
	else
		call_fail(call, err);
	free(target);
}

void handle_box_upload(struct call *call)
{
	struct error err;

	run_in_box(call, put_order_for_box(call->service->config, call->params, &err), &err);
}

void handle_box_download(struct call *call)
{
	struct error err;

	run_in_box(call, file_transfer_order(call->service->config, &read_kind, call->params, &err),
	           &err);
}

static struct box *find_box(const struct call *call, struct error *err)
{
	struct rights rights = call_rights(call);
	int64_t port = field_int(call->params, "port", 1);

	if (port >= 1 && port <= UINT16_MAX)
		return box_find(call->service->sandboxes, &rights, field_text(call->params, "name"),
		                err);
	error_set(err, REASON_INVALID, "A port is from 1 to %d, not %" PRId64 ".", UINT16_MAX,
	          port);
	return NULL;
}

static void on_changed(void *call, json_t *answer, const struct error *err)
{
	call_end(call, answer, err);
}

void handle_box_expose(struct call *call)
{
	struct error err;
	struct box *box = find_box(call, &err);

	if (!box) {
		call_refuse(call, &err);
		return;
	}
	ingress_expose(call->service->ingress, &call->session->actor, box,
	               (int)field_int(call->params, "port", 0),
	               field_bool(call->params, "anonymous"), on_changed, call);
}

/* Not a question for the gate: closing must work while the kill switch is on. */
static struct exposure *find_exposure(const struct call *call, struct error *err)
{
	const struct box *box = find_box(call, err);

	if (!box)
		return NULL;

	const struct sandboxes *sandboxes = call->service->sandboxes;
	struct rights rights = call_rights(call);
	int port = (int)field_int(call->params, "port", 0);
	struct exposure *exposure = ingress_find(call->service->ingress, box, port);

	if (rights.agent || !box_admits(sandboxes, &rights, box)) {
		error_set(err, REASON_PERMISSION_DENIED,
		          "Only people who may use %s can change what it exposes.", box->name);
		return NULL;
	}
	if (!exposure)
		error_set(err, REASON_NOT_FOUND,
		          "Port %d of %s is not exposed. `sandboxvm box exposed` shows what is.",
		          port, box->name);
	return exposure;
}

void handle_box_unexpose(struct call *call)
{
	struct error err;
	struct exposure *exposure = find_exposure(call, &err);

	if (exposure)
		ingress_unexpose(exposure, call_user(call), on_changed, call);
	else
		call_refuse(call, &err);
}

json_t *answer_box_exposed(struct call *call, struct error *err)
{
	const struct sandboxes *sandboxes = call->service->sandboxes;
	struct rights rights = call_rights(call);
	const struct box *only = NULL;

	if (field_given(call->params, "name")) {
		only = find_box(call, err);
		if (!only)
			return NULL;
	}
	EACH_RECORD (const struct box, box, sandboxes->boxes) {
		const struct exposure *exposure;

		if ((only && box != only) || !box_is_visible(sandboxes, &rights, box))
			continue;
		LIST_FOREACH (exposure, &call->service->ingress->exposures, link)
			if (exposure->box == box && exposure->is_saved)
				call_item(call, exposure_to_json(exposure));
	}
	return json_object();
}
