/* The requests that read the history. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "core/approvals/decisions.h"
#include "core/inventory/chats.h"
#include "core/store/history.h"
#include "core/store/verify.h"
#include "service/background_call.h"
#include "service/handlers.h"
#include "service/history_filter.h"

enum {
	PAGE_ITEMS = 128,
	DEFAULT_BUCKETS = 60,
	MAX_BUCKETS = 1000,
};

struct listing;

struct list_type {
	bool (*fetch)(struct store *store, const struct history_filter *filter,
	              struct history_page *page, struct error *err);
	void (*see)(const struct call *call, struct visibility *visibility);
	/* Optional: on the worker, after the last page, adds to the warnings. */
	bool (*explain)(struct listing *listing);
	/* Optional: completes a page on the main thread. */
	void (*annotate)(struct listing *listing);
	bool in_one_page;
};

struct listing {
	struct background_call background;
	const struct list_type *type;
	struct call_filter asked;
	struct history_page page;
	json_t *warnings;
	bool matched;
	int64_t left; /* of the limit */
	int64_t buckets;
	json_t *timeline;
};

/* Returns whether it is still what it was. */
static bool refresh_visibility(struct listing *listing)
{
	struct visibility now = {0};

	listing->type->see(listing->background.call, &now);

	bool same = visibility_equal(&now, &listing->asked.store.visibility);

	visibility_clear(&listing->asked.store.visibility);
	listing->asked.store.visibility = now;
	return same;
}

/* A stream that outlives its reader's role must fail, or it would pass for a whole one. */
static bool prepare_page(struct background_call *background)
{
	struct listing *listing = (struct listing *)background;

	if (!background_call_is_permitted(background))
		return false;
	refresh_visibility(listing);
	json_array_clear(listing->page.items);
	listing->page.max_items = listing->left < PAGE_ITEMS || listing->type->in_one_page
	                                  ? (size_t)listing->left
	                                  : PAGE_ITEMS;
	return true;
}

static bool fetch_page(struct background_call *background)
{
	struct listing *listing = (struct listing *)background;
	const struct list_type *type = listing->type;

	json_array_clear(listing->warnings);
	if (!call_filter_complete(&listing->asked, background->store, &background->error))
		return false;
	if (!type->fetch(background->store, &listing->asked.store, &listing->page,
	                 &background->error))
		return false;
	if (listing->page.more || !type->explain)
		return true;
	return type->explain(listing);
}

static void send_page(struct background_call *background)
{
	struct listing *listing = (struct listing *)background;
	struct history_page *page = &listing->page;
	json_t *item;
	size_t i;

	if (!refresh_visibility(listing)) {
		background_call_continue(background);
		return;
	}
	if (listing->type->annotate)
		listing->type->annotate(listing);
	if (page->with_total)
		call_item(background->call,
		          json_pack("{sI}", "total",
		                    (json_int_t)(page->total < listing->left ? page->total
		                                                             : listing->left)));
	page->with_total = false;
	json_array_foreach (page->items, i, item) {
		listing->matched = true;
		call_filter_note_match(&listing->asked, item);
		call_item(background->call, json_incref(item));
	}
	listing->left -= (int64_t)json_array_size(page->items);
	json_array_clear(page->items);
	listing->asked.store.after = page->after;
	listing->asked.store.before = page->before;
	if (page->more && listing->left > 0) {
		background_call_continue(background);
		return;
	}
	call_filter_warn(&listing->asked, listing->warnings);

	json_t *reply = json_pack("{sb}", "more", page->more);

	if (json_array_size(listing->warnings))
		json_object_set(reply, "warnings", listing->warnings);
	background_call_reply(background, reply);
}

static void clear_listing(struct background_call *background)
{
	struct listing *listing = (struct listing *)background;

	call_filter_clear(&listing->asked);
	json_decref(listing->warnings);
	json_decref(listing->page.items);
	json_decref(listing->timeline);
}

/* NULL if it has failed the call. */
static struct listing *listing_new(struct call *call, const struct list_type *type)
{
	struct listing *listing = xcalloc(1, sizeof(*listing));
	struct error err;

	listing->left = field_int(call->params, "limit", 0);

	bool ok = call_filter_read(&listing->asked, call, &err);

	if (ok && listing->left < 0)
		ok = failure(&err, REASON_INVALID, "limit can't be negative.");
	if (!ok) {
		call_filter_clear(&listing->asked);
		free(listing);
		call_fail(call, &err);
		return NULL;
	}
	listing->type = type;
	listing->warnings = json_array();
	listing->asked.store.stop = &listing->background.stop;
	listing->left = listing->left ? listing->left : INT32_MAX;
	listing->page =
		(struct history_page){.items = json_array(),
	                              .with_output = field_bool(call->params, "with_output"),
	                              .with_total = field_bool(call->params, "count"),
	                              .folded = field_bool(call->params, "fold")};
	return listing;
}

static void start_listing(struct listing *listing, struct call *call)
{
	static const struct background_call_type paging = {prepare_page, fetch_page, send_page,
	                                                   clear_listing};

	if (listing)
		background_call_start(&listing->background, &paging, call);
}

/* What a search looks for may be in output that was never stored. */
static bool explain_cut_output(struct listing *listing)
{
	struct background_call *background = &listing->background;
	struct history_filter cut = listing->asked.store;
	int64_t count;

	if (!cut.search || !*cut.search)
		return true;
	cut.search = NULL;
	cut.only_cut = true;
	cut.after = 0;
	cut.before = INT64_MAX;
	if (!history_count_runs(background->store, &cut, &count, &background->error))
		return false;
	if (count)
		json_array_append_new(
			listing->warnings,
			json_sprintf("%lld run%s printed more than is stored. Only the "
		                     "stored part was searched.",
		                     (long long)count, count == 1 ? "" : "s"));
	return true;
}

static const struct list_type run_list = {
	.fetch = history_runs, .see = call_visibility, .explain = explain_cut_output};

void handle_runs_list(struct call *call)
{
	start_listing(listing_new(call, &run_list), call);
}

static void mark_decidable(struct listing *listing)
{
	struct approvals *approvals = listing->background.call->service->approvals;
	struct rights rights = call_rights(listing->background.call);
	json_t *request;
	size_t index;

	json_array_foreach (listing->page.items, index, request) {
		set_bool(request, "can_decide", false);
		for (size_t i = 0; i < approvals->open_count; i++)
			if (field_is(request, "id", approvals->open[i]->id))
				set_bool(request, "can_decide",
				         decision_is_awaited(approvals, &rights,
				                             approvals->open[i]));
	}
}

void handle_approvals_list(struct call *call)
{
	static const struct list_type type = {
		.fetch = history_approvals, .see = call_visibility, .annotate = mark_decidable};
	struct listing *listing = listing_new(call, &type);

	if (listing && field_bool(call->params, "standing")) {
		listing->asked.store.only_repeatable = true;
		listing->asked.store.only_standing = !field_bool(call->params, "all");
	} else if (listing && !field_bool(call->params, "all") && !listing->asked.store.state) {
		listing->asked.store.only_open = listing->asked.store.oldest_first = true;
	}
	start_listing(listing, call);
}

static void see_audit(const struct call *call, struct visibility *visibility)
{
	struct rights rights = call_rights(call);
	const struct registry *registry = &call->service->inventory->registry;

	visibility->everything = rights_everywhere(&rights) & PERM_AUDIT;
	if (visibility->everything)
		return;
	for (size_t i = 0; i < registry->len; i++)
		if (rights_on(&rights, registry->vms[i]) & PERM_AUDIT)
			visibility_add(visibility, vm_target(registry->vms[i]));
}

/* An action's name is hard to guess: `vm edit` writes vm.upsert. */
static bool explain_actions(struct listing *listing)
{
	const struct history_filter *filter = &listing->asked.store;
	struct background_call *background = &listing->background;
	struct strlist actions = {0};

	if (!filter->action || listing->matched || json_array_size(listing->page.items) ||
	    !filter->visibility.everything)
		return true;

	bool ok = history_actions(background->store, filter->stop, &actions, &background->error);

	if (actions.len && !strlist_has(&actions, filter->action)) {
		char *all = strlist_join(&actions, ", ");

		json_array_append_new(listing->warnings,
		                      json_sprintf("The log has only these actions: %s.", all));
		free(all);
	}
	strlist_free(&actions);
	return ok;
}

void handle_audit_list(struct call *call)
{
	static const struct list_type type = {
		.fetch = history_audit, .see = see_audit, .explain = explain_actions};

	start_listing(listing_new(call, &type), call);
}

static void mark_stopped_chats(struct listing *listing)
{
	const struct inventory *inventory = listing->background.call->service->inventory;
	json_t *chat;
	size_t i;

	json_array_foreach (listing->page.items, i, chat)
		set_bool(chat, "stopped",
		         chat_id_is_stopped(inventory, field_text(chat, "chat"),
		                            field_text(chat, "user"),
		                            field_text(chat, "on_behalf_of")));
}

void handle_chats_list(struct call *call)
{
	static const struct list_type type = {.fetch = history_chats,
	                                      .see = call_visibility,
	                                      .annotate = mark_stopped_chats,
	                                      .in_one_page = true};

	start_listing(listing_new(call, &type), call);
}

static bool fetch_timeline(struct background_call *background)
{
	struct listing *listing = (struct listing *)background;

	if (!call_filter_complete(&listing->asked, background->store, &background->error))
		return false;
	listing->timeline = history_timeline(background->store, &listing->asked.store,
	                                     (size_t)listing->buckets, &background->error);
	return listing->timeline != NULL;
}

static void send_timeline(struct background_call *background)
{
	background_call_reply(background, json_incref(((struct listing *)background)->timeline));
}

void handle_runs_timeline(struct call *call)
{
	static const struct background_call_type type = {prepare_page, fetch_timeline,
	                                                 send_timeline, clear_listing};
	int64_t buckets = field_int(call->params, "buckets", DEFAULT_BUCKETS);

	if (buckets < 1 || buckets > MAX_BUCKETS) {
		call_failf(call, REASON_INVALID, "buckets must be from 1 to %d.", MAX_BUCKETS);
		return;
	}

	struct listing *listing = listing_new(call, &run_list);

	if (listing) {
		listing->buckets = buckets;
		background_call_start(&listing->background, &type, call);
	}
}

struct verifying {
	struct background_call background;
	struct verification verification;
};

struct progress {
	struct call *call;
	int64_t checked, total;
};

static void send_progress(void *argument)
{
	struct progress *progress = argument;

	call_item(progress->call, json_pack("{sIsI}", "checked", (json_int_t)progress->checked,
	                                    "total", (json_int_t)progress->total));
	free(progress);
}

static void post_progress(void *context, int64_t checked, int64_t total)
{
	struct call *call = context;
	struct progress *progress = xmalloc(sizeof(*progress));

	*progress = (struct progress){call, checked, total};
	work_post(call->service->work, send_progress, progress);
}

static json_t *verdict_to_json(const struct verification *verification, bool ok)
{
	json_t *result = json_object();

	set_bool(result, "ok", ok);
	set_text(result, "head", verification->head);
	if (ok)
		set_int(result, "records", verification->records);
	else
		set_text(result, "record", verification->record[0] ? verification->record : NULL);
	return result;
}

static bool verify(struct background_call *background)
{
	struct verification *verification = &((struct verifying *)background)->verification;

	if (store_verify(background->store, verification, &background->error))
		return true;
	if (background->error.reason == REASON_CHAIN_BROKEN)
		background->error_details = verdict_to_json(verification, false);
	return false;
}

static void send_verdict(struct background_call *background)
{
	background_call_reply(
		background, verdict_to_json(&((struct verifying *)background)->verification, true));
}

void handle_audit_verify(struct call *call)
{
	static const struct background_call_type type = {.step = verify, .stepped = send_verdict};
	struct verifying *verifying = xcalloc(1, sizeof(*verifying));

	verifying->verification =
		(struct verification){.known_head = field_text(call->params, "head"),
	                              .stop = &verifying->background.stop,
	                              .progress = post_progress,
	                              .context = call};
	background_call_start(&verifying->background, &type, call);
}
