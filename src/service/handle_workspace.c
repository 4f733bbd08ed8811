/* Requests about workspaces: an agent's in its own, and a person's for what it hands over. */
#include <stdlib.h>

#include "base/text.h"
#include "core/helpers/judge.h"
#include "core/inventory/question.h"
#include "core/policy/order_parse.h"
#include "kinds/box/access.h"
#include "kinds/box/boxes.h"
#include "kinds/workspace/command.h"
#include "kinds/workspace/exports.h"
#include "kinds/workspace/files.h"
#include "kinds/workspace/hosts.h"
#include "service/handlers.h"
#include "service/judging.h"
#include "service/session.h"

struct opening {
	struct call *call;
	void (*then)(struct call *call, struct box *box);
	bool interrupted;
};

/* An agent that misses its files should learn why, and not search for them. */
static const char loss_notice[] = "This chat's earlier workspace was deleted or lost, with its "
				  "files and exports. It now has a "
				  "new one, which began empty.";

/* Whether the chat has yet to hear that its workspace was replaced. It is told only once. */
static bool take_loss(const struct call *call, struct box *box)
{
	struct store *store = call->service->store;
	struct error unsaved;

	if (box->known_to_chat)
		return false;

	bool lost = store_workspace_is_successor(store, box);

	box->known_to_chat = store_workspace_note_use(store, box, &unsaved);
	return lost;
}

bool call_fail_if_workspace_lost(struct call *call, struct box *box)
{
	bool lost = take_loss(call, box);

	if (lost)
		call_failf(call, REASON_NOT_FOUND, "%s Do the work again first.", loss_notice);
	return lost;
}

/* The workspace is made all the same: the chat's next call will want it. */
static void on_abort_opening(struct call *call, bool interrupt)
{
	((struct opening *)call->data)->interrupted |= interrupt;
}

static void on_opened(void *argument, json_t *result, const struct error *err)
{
	struct opening opening = *(struct opening *)argument;
	struct call *call = opening.call;
	struct box *box = workspace_of(call->service->sandboxes, &call->session->actor);

	free(argument);
	json_decref(result);
	call->data = NULL;
	call->on_abort = NULL;
	if (box)
		hosts_refresh(call->service->sandboxes, box);
	if (err)
		call_fail(call, err);
	else if (opening.interrupted || call_is_abandoned(call) || !box)
		call_failf(call, REASON_CANCELLED, "Interrupted before it began.");
	else
		opening.then(call, box);
}

void call_in_workspace(struct call *call, void (*then)(struct call *call, struct box *box))
{
	struct opening *opening = xmalloc(sizeof(*opening));

	*opening = (struct opening){.call = call, .then = then};
	call->data = opening;
	call->on_abort = on_abort_opening;
	workspace_open(call->service->sandboxes,
	               &(struct asker){.actor = &call->session->actor,
	                               .done = on_opened,
	                               .context = opening,
	                               .why = "It is the workspace of this chat."},
	               NULL);
}

/* Takes over judging and order, as judging_start does. */
static void judge_in(struct call *call, const struct box *box, struct judging *judging,
                     const struct judging_type *type, struct order *order)
{
	char *target = xasprintf(BOX_PREFIX "%s", box->name);

	judging_start(judging, type, call, order, &(struct strlist){&target, 1});
	free(target);
}

static struct gate_question question_of(const struct judging *judging)
{
	const struct call *call = judging->call;

	return inventory_question(call->service->inventory, &call->session->actor, judging->order,
	                          judging->targets.items[0]);
}

/* An order that the gate refuses leaves the news for the next one. */
static void submit_with_news(struct judging *judging)
{
	const struct call *call = judging->call;
	struct box *box = workspace_of(call->service->sandboxes, &call->session->actor);
	struct error why;

	if (box && !box->known_to_chat) {
		struct gate_question question = question_of(judging);

		if (gate_decide(&question, &why) == GATE_RUN && take_loss(call, box))
			judging->order->notice = xstrdup(loss_notice);
	}
	judging_submit(judging);
}

struct filtering {
	struct judging judging;
	char *added, *denied; /* copies, since the settings can change */
	struct workspace_line line;
};

static void filter(struct judging *judging)
{
	struct filtering *filtering = (struct filtering *)judging;
	struct program_settings settings = {filtering->added, filtering->denied};
	struct error err;

	if (!judge_filter(judging->order->text, settings, &filtering->line, &err))
		order_judge_failed(judging->order, &err);
}

static void on_filtered(struct judging *judging)
{
	const struct filtering *filtering = (struct filtering *)judging;
	struct gate_question question = question_of(judging);
	struct error err;

	if (workspace_command_complete(judging->call->service->inventory, &question,
	                               &filtering->line, &err))
		submit_with_news(judging);
	else
		call_fail(judging->call, &err);
}

static void clear_filtering(struct judging *judging)
{
	struct filtering *filtering = (struct filtering *)judging;

	free(filtering->added);
	free(filtering->denied);
	workspace_line_free(&filtering->line);
}

static void run_command(struct call *call, struct box *box)
{
	static const struct judging_type type = {
		.ask = filter, .judged = on_filtered, .clear = clear_filtering};
	const struct config *config = call->service->config;
	struct program_settings settings = workspace_program_settings(config);
	struct error err;
	struct order *order = order_parse(config, &workspace_command_kind, call->params, &err);

	if (!order) {
		call_fail(call, &err);
		return;
	}

	struct filtering *filtering = xmalloc(sizeof(*filtering));

	*filtering = (struct filtering){.added = xstrdup(settings.added),
	                                .denied = xstrdup(settings.denied)};
	judge_in(call, box, &filtering->judging, &type, order);
}

void handle_workspace_exec(struct call *call)
{
	call_in_workspace(call, run_command);
}

static void access_file(struct call *call, struct box *box)
{
	static const struct judging_type type = {.judged = submit_with_news};
	const struct run_kind *kind =
		field_given(call->params, "input") ? &workspace_put_kind : &workspace_read_kind;
	struct error err;
	struct order *order = order_parse(call->service->config, kind, call->params, &err);

	if (order)
		judge_in(call, box, NULL, &type, order);
	else
		call_fail(call, &err);
}

void handle_workspace_file(struct call *call)
{
	call_in_workspace(call, access_file);
}

static void export_file(struct call *call, struct box *box)
{
	if (!call_fail_if_workspace_lost(call, box))
		call_operate(call, workspace_export);
}

void handle_workspace_export(struct call *call)
{
	call_in_workspace(call, export_file);
}

json_t *answer_workspace_list(struct call *call, struct error *err UNUSED)
{
	const struct sandboxes *sandboxes = call->service->sandboxes;
	struct rights rights = call_rights(call);

	EACH_RECORD (const struct box, box, sandboxes->boxes) {
		if (!box_owner(box) || !box_is_visible(sandboxes, &rights, box))
			continue;

		json_t *item = box_to_json(sandboxes, box);

		json_object_update_new(item, json_deep_copy(box_owner(box)));
		set_int(item, "exports", (int64_t)json_array_size(box_exports(box)));
		call_item(call, item);
	}
	return json_object();
}

json_t *answer_workspace_programs(struct call *call, struct error *err)
{
	struct program_settings settings = workspace_program_settings(call->service->config);
	struct strlist names = {0};

	if (!judge_list_programs(settings, &names, err))
		return NULL;
	for (size_t i = 0; i < names.len; i++)
		call_item(call, json_pack("{ss}", "name", names.items[i]));
	strlist_free(&names);
	return json_object();
}

void handle_workspace_delete(struct call *call)
{
	const char *name = field_text(call->params, "name");
	const struct box *box = box_named(call->service->sandboxes, name);

	if (box && box_owner(box))
		call_operate(call, box_delete);
	else
		call_failf(call, REASON_NOT_FOUND,
		           "There is no workspace %s. `sandboxvm workspace list` shows yours.",
		           clip(name, 80));
}

/* Calls found for each of the caller's exports, or only for the one that the request names. */
static size_t each_export(struct call *call, void (*found)(struct call *call, const struct box *box,
                                                           const json_t *export))
{
	const char *id = field_text(call->params, "export");
	struct rights rights = call_rights(call);
	size_t count = 0, i;
	const json_t *export;

	EACH_RECORD (const struct box, box, call->service->sandboxes->boxes) {
		if (!owner_is_person(box_owner(box), &rights))
			continue;
		json_array_foreach (box_exports(box), i, export) {
			if (id && !field_is(export, "id", id))
				continue;
			found(call, box, export);
			if (id)
				return 1;
			count++;
		}
	}
	return count;
}

static void no_such_export(struct call *call)
{
	call_failf(call, REASON_NOT_FOUND,
	           "No agent has handed you an export %s, or its workspace was deleted. "
	           "`sandboxvm workspace exports` shows yours.",
	           clip(field_text(call->params, "export"), 80));
}

static void send_export(struct call *call, const struct box *box, const json_t *export)
{
	call_item(call, export_to_json(box, export));
}

void handle_workspace_exports(struct call *call)
{
	if (each_export(call, send_export) || !field_given(call->params, "export"))
		call_reply(call, NULL);
	else
		no_such_export(call);
}

static void read_export(struct call *call, const struct box *box, const json_t *export)
{
	static const struct judging_type type = {.judged = judging_submit};

	judge_in(call, box, NULL, &type, export_order(call->service->config, export));
}

void handle_workspace_download(struct call *call)
{
	if (!each_export(call, read_export))
		no_such_export(call);
}
