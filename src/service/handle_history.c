#include "service/handle_history.h"

#include <stdlib.h>
#include <string.h>

#include "base/bounds.h"
#include "base/clock.h"
#include "base/text.h"
#include "executor/executor.h"
#include "policy/order.h"
#include "service/errand.h"
#include "service/params.h"
#include "service/upkeep.h"
#include "store/erase.h"
#include "store/history.h"
#include "store/verify.h"

enum {
	PAGE_ITEMS = 128,
	DEFAULT_BUCKETS = 60,
	MAX_BUCKETS = 1000,
	MAX_SEARCH_BYTES = 4096,
};

static const char *const verdicts[] = {"read-only", "unrecognized", "destructive"};

static bool read_choice(const json_t *params, const char *key, const char *const *names,
                        size_t count, const char **value, struct error *err)
{
	int index;

	*value = field_text(params, key);
	return params_choice(params, key, names, count, &index, err);
}

static bool read_time(const json_t *params, const char *key, int64_t *value, struct error *err)
{
	const char *text = field_text(params, key);

	return !text || time_parse(text, clock_wall_ms(), value, err);
}

static bool read_count(const json_t *params, const char *key, int64_t *value, struct error *err)
{
	*value = field_int(params, key, *value);
	return *value >= 0 || failure(err, REASON_INVALID, "%s can't be negative.", key);
}

#define CHOICE(key, names) read_choice(params, #key, names, ARRAY_LEN(names), &filter->key, err)

/* The table of requests has already refused the parameters that a request doesn't take. */
static bool read_filter(const json_t *params, struct history_filter *filter, struct error *err)
{
	*filter = HISTORY_FILTER;
	filter->vm = field_text(params, "vm");
	filter->user = field_text(params, "user");
	filter->chat = field_text(params, "chat");
	filter->approved_by = field_text(params, "approved_by");
	filter->approval = field_text(params, "approval");
	filter->action = field_text(params, "action");
	filter->target = field_text(params, "target");
	filter->search = field_text(params, "search");
	filter->oldest_first = field_bool(params, "oldest_first");
	if (!CHOICE(status, run_status_names) || !CHOICE(trigger, trigger_names) ||
	    !CHOICE(verdict, verdicts) || !CHOICE(kind, run_kind_names) ||
	    !CHOICE(state, approval_state_names) ||
	    !read_time(params, "since", &filter->since, err) ||
	    !read_time(params, "until", &filter->until, err) ||
	    !read_count(params, "after", &filter->after, err) ||
	    !read_count(params, "before", &filter->before, err))
		return false;
	if (filter->search && strlen(filter->search) > MAX_SEARCH_BYTES)
		return failure(err, REASON_TOO_LARGE,
		               "A search can be at most %d bytes long. Search for a part of it.",
		               MAX_SEARCH_BYTES);
	if (field_given(params, "since") && filter->since > filter->until)
		return failure(
			err, REASON_INVALID,
			"since (%s) is later than until (%s), so nothing can match. Swap them.",
			time_format(filter->since).text, time_format(filter->until).text);
	if (!filter->before)
		filter->before = INT64_MAX;
	if (filter->since < 0)
		filter->since = 0;
	return true;
}

struct listing;

struct list_type {
	bool (*fetch)(struct store *store, const struct history_filter *filter,
	              struct history_page *page, struct error *err);
	void (*see)(const struct call *call, struct visibility *visibility);
	/* Optional: completes a page on the main thread. */
	void (*annotate)(struct listing *listing);
	bool in_one_page;
};

struct listing {
	struct errand errand;
	const struct list_type *type;
	struct history_filter filter;
	struct history_page page;
	int64_t left; /* of the limit */
	int64_t buckets;
	json_t *timeline;
};

static bool same_visibility(const struct visibility *a, const struct visibility *b)
{
	return a->everything == b->everything && a->agent == b->agent &&
	       a->except_ungranted == b->except_ungranted && text_equal(a->user, b->user) &&
	       text_equal(a->on_behalf_of, b->on_behalf_of) && a->vm_count == b->vm_count &&
	       (!a->vm_count ||
	        memcmp(a->vm_ids, b->vm_ids, a->vm_count * sizeof(*a->vm_ids)) == 0);
}

/* Returns whether it is still what it was. */
static bool refresh_visibility(struct listing *listing)
{
	struct visibility now = {0};

	listing->type->see(listing->errand.call, &now);

	bool same = same_visibility(&now, &listing->filter.visibility);

	visibility_clear(&listing->filter.visibility);
	listing->filter.visibility = now;
	return same;
}

/* A stream that outlives its reader's role must fail, or it would pass for a whole one. */
static bool prepare_page(struct errand *errand)
{
	struct listing *listing = (struct listing *)errand;
	struct rights rights = call_rights(errand->call);
	bool audit = listing->type->fetch == history_audit;

	if (!(rights_anywhere(&rights) & (audit ? PERM_AUDIT : PERM_AUDIT | PERM_EXEC)))
		return rights_refuse(&rights, PERM_AUDIT, NULL, &errand->error);
	refresh_visibility(listing);
	json_array_clear(listing->page.items);
	listing->page.max_items = listing->left < PAGE_ITEMS || listing->type->in_one_page
	                                  ? (size_t)listing->left
	                                  : PAGE_ITEMS;
	return true;
}

static bool fetch_page(struct errand *errand)
{
	struct listing *listing = (struct listing *)errand;

	return listing->type->fetch(errand->store, &listing->filter, &listing->page,
	                            &errand->error);
}

static void send_page(struct errand *errand)
{
	struct listing *listing = (struct listing *)errand;
	struct history_page *page = &listing->page;
	json_t *item;
	size_t i;

	if (!refresh_visibility(listing)) {
		errand_continue(errand);
		return;
	}
	if (listing->type->annotate)
		listing->type->annotate(listing);
	if (page->with_total)
		call_item(errand->call,
		          json_pack("{sI}", "total",
		                    (json_int_t)(page->total < listing->left ? page->total
		                                                             : listing->left)));
	page->with_total = false;
	json_array_foreach (page->items, i, item)
		call_item(errand->call, json_incref(item));
	listing->left -= (int64_t)json_array_size(page->items);
	json_array_clear(page->items);
	listing->filter.after = page->after;
	listing->filter.before = page->before;
	if (page->more && listing->left > 0)
		errand_continue(errand);
	else
		errand_reply(errand, json_pack("{sb}", "more", page->more));
}

static void clear_listing(struct errand *errand)
{
	struct listing *listing = (struct listing *)errand;

	visibility_clear(&listing->filter.visibility);
	json_decref(listing->page.items);
	json_decref(listing->timeline);
}

/* NULL if it has failed the call. */
static struct listing *listing_new(struct call *call, const struct list_type *type)
{
	struct listing *listing = xcalloc(1, sizeof(*listing));
	struct error err;

	if (!read_filter(call->params, &listing->filter, &err) ||
	    !read_count(call->params, "limit", &listing->left, &err)) {
		free(listing);
		call_fail(call, &err);
		return NULL;
	}
	listing->type = type;
	listing->filter.stop = &listing->errand.stop;
	listing->left = listing->left ? listing->left : INT32_MAX;
	listing->page =
		(struct history_page){.items = json_array(),
	                              .with_output = field_bool(call->params, "with_output"),
	                              .with_total = field_bool(call->params, "count")};
	return listing;
}

static void start_listing(struct listing *listing, struct call *call)
{
	static const struct errand_type paging = {prepare_page, fetch_page, send_page,
	                                          clear_listing};

	if (listing)
		errand_start(&listing->errand, &paging, call);
}

static const struct list_type run_list = {.fetch = history_runs, .see = call_visibility};

void handle_runs_list(struct call *call)
{
	start_listing(listing_new(call, &run_list), call);
}

void handle_approvals_list(struct call *call)
{
	static const struct list_type type = {.fetch = history_approvals, .see = call_visibility};
	struct listing *listing = listing_new(call, &type);

	if (listing && !field_bool(call->params, "all") && !listing->filter.state)
		listing->filter.only_open = listing->filter.oldest_first = true;
	start_listing(listing, call);
}

static void see_audit(const struct call *call, struct visibility *visibility)
{
	struct rights rights = call_rights(call);
	size_t count;
	struct vm *const *vms = service_vms(call->service, &count);

	visibility->everything = rights_everywhere(&rights) & PERM_AUDIT;
	if (visibility->everything)
		return;
	visibility->vm_ids = xcalloc(count + 1, sizeof(*visibility->vm_ids));
	for (size_t i = 0; i < count; i++)
		if (rights_on(&rights, vms[i]) & PERM_AUDIT)
			visibility->vm_ids[visibility->vm_count++] = vms[i]->id;
}

void handle_audit_list(struct call *call)
{
	static const struct list_type type = {.fetch = history_audit, .see = see_audit};

	start_listing(listing_new(call, &type), call);
}

static void mark_stopped_chats(struct listing *listing)
{
	struct error ignored;
	json_t *stops = store_stopped_chats_load(listing->errand.store, &ignored), *chat, *stop;
	size_t i, j;

	json_array_foreach (listing->page.items, i, chat) {
		set_bool(chat, "stopped", false);
		json_array_foreach (stops, j, stop)
			if (field_is(stop, "chat", field_text(chat, "chat")) &&
			    (!field_given(stop, "user") ||
			     field_is(stop, "user", field_text(chat, "user"))))
				set_bool(chat, "stopped", true);
	}
	json_decref(stops);
}

void handle_chats_list(struct call *call)
{
	static const struct list_type type = {history_chats, call_visibility, mark_stopped_chats,
	                                      true};

	start_listing(listing_new(call, &type), call);
}

static bool fetch_timeline(struct errand *errand)
{
	struct listing *listing = (struct listing *)errand;

	listing->timeline = history_timeline(errand->store, &listing->filter,
	                                     (size_t)listing->buckets, &errand->error);
	return listing->timeline != NULL;
}

static void send_timeline(struct errand *errand)
{
	errand_reply(errand, json_incref(((struct listing *)errand)->timeline));
}

void handle_runs_timeline(struct call *call)
{
	static const struct errand_type type = {prepare_page, fetch_timeline, send_timeline,
	                                        clear_listing};
	int64_t buckets = field_int(call->params, "buckets", DEFAULT_BUCKETS);

	if (buckets < 1 || buckets > MAX_BUCKETS) {
		call_failf(call, REASON_INVALID, "buckets must be from 1 to %d.", MAX_BUCKETS);
		return;
	}

	struct listing *listing = listing_new(call, &run_list);

	if (listing) {
		listing->buckets = buckets;
		errand_start(&listing->errand, &type, call);
	}
}

struct verifying {
	struct errand errand;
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

static bool verify(struct errand *errand)
{
	struct verification *verification = &((struct verifying *)errand)->verification;

	if (store_verify(errand->store, verification, &errand->error))
		return true;
	if (errand->error.reason == REASON_CHAIN_BROKEN)
		errand->error_details = verdict_to_json(verification, false);
	return false;
}

static void send_verdict(struct errand *errand)
{
	errand_reply(errand, verdict_to_json(&((struct verifying *)errand)->verification, true));
}

void handle_audit_verify(struct call *call)
{
	static const struct errand_type type = {.step = verify, .stepped = send_verdict};
	struct verifying *verifying = xcalloc(1, sizeof(*verifying));

	verifying->verification =
		(struct verification){.known_head = field_text(call->params, "head"),
	                              .stop = &verifying->errand.stop,
	                              .progress = post_progress,
	                              .context = call};
	errand_start(&verifying->errand, &type, call);
}

void handle_runs_redact(struct call *call)
{
	struct service *service = call->service;
	char *note = executor_mask(service->executor, field_text(call->params, "note"), NULL);
	int64_t id = field_int(call->params, "id", 0);
	json_t *changed = NULL, *summary = NULL, *each;
	struct error err;
	size_t i;

	if (note && strlen(note) > MAX_NOTE_BYTES)
		error_set(&err, REASON_TOO_LARGE, "A note can be at most %d bytes long.",
		          MAX_NOTE_BYTES);
	else
		changed = store_redact(service->store, id, call_user(call), note, &err);
	free(note);
	if (!changed) {
		call_fail(call, &err);
		return;
	}
	json_array_foreach (changed, i, each) {
		struct run *run = store_run_load(service->store, json_integer_value(each), &err);

		if (run)
			service_run_changed(service, run);
		if (run && run->id == id)
			summary = run_to_json(run, false);
		run_free(run);
	}
	json_decref(changed);
	upkeep_reply_when_erased(service->upkeep, call, summary);
}
