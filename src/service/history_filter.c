#include "service/history_filter.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/text.h"
#include "core/inventory/inventory.h"
#include "core/store/held.h"
#include "service/params.h"
#include "service/session.h"

enum {
	MAX_SEARCH_BYTES = 4096,
	MAX_NAMES = 1024,
	/* Each costs a search for the nearest name. */
	MAX_UNKNOWN_NAMES = 20,
};

static const char *const verdicts[] = {"read-only", "unrecognized", "destructive"};

static bool read_choice(const json_t *params, const char *key, const char *const *names,
                        size_t count, const char **value, struct error *err)
{
	int index;

	*value = field_text(params, key);
	return params_choice(params, key, names, count, &index, err);
}

static bool read_kind(const struct call *call, struct history_filter *filter, struct error *err)
{
	struct strlist names = kinds_names(&call->service->inventory->kinds);
	bool ok = read_choice(call->params, "kind", (const char *const *)names.items, names.len,
	                      &filter->kind, err);

	strlist_free(&names);
	return ok;
}

/* A run's own status, or what became of a held one. */
static bool read_status(const json_t *params, struct history_filter *filter, struct error *err)
{
	const int own = ARRAY_LEN(run_status_names);
	const char *names[ARRAY_LEN(run_status_names) + ARRAY_LEN(held_status_names)];
	int index = -1;

	memcpy(names, run_status_names, sizeof(run_status_names));
	memcpy(names + own, held_status_names, sizeof(held_status_names));
	if (!params_choice(params, "status", names, ARRAY_LEN(names), &index, err))
		return false;
	if (index >= own)
		filter->state = approval_state_names[index - own];
	else if (index >= 0)
		filter->status = names[index];
	return true;
}

/* Asking for destructive runs is asking for changes, and a guarded run made none. */
static enum guarded_filter read_guarded(const json_t *params)
{
	if (field_given(params, "guarded"))
		return field_bool(params, "guarded") ? GUARDED_ONLY : GUARDED_NEVER;
	return field_is(params, "verdict", "destructive") ? GUARDED_NEVER : GUARDED_OR_NOT;
}

static bool read_period(const json_t *params, struct history_filter *filter, struct error *err)
{
	const char *since = field_text(params, "since"), *until = field_text(params, "until");
	int64_t now = clock_wall_ms(), unused;

	if (since && !time_parse_span(since, now, false, &filter->since, &unused, err))
		return false;
	if (until && !time_parse_span(until, now, false, &unused, &filter->until, err))
		return false;
	if (since && filter->since > filter->until)
		return failure(
			err, REASON_INVALID,
			"since (%s) is later than until (%s), so nothing can match. Swap them.",
			time_format(filter->since).text, time_format(filter->until).text);
	if (filter->since < 0)
		filter->since = 0;
	return true;
}

static bool read_positions(const json_t *params, struct history_filter *filter, struct error *err)
{
	filter->after = field_int(params, "after", 0);
	filter->before = field_int(params, "before", 0);
	filter->oldest_first = field_bool(params, "oldest_first");
	if (filter->after < 0 || filter->before < 0)
		return failure(err, REASON_INVALID, "%s can't be negative.",
		               filter->after < 0 ? "after" : "before");
	if (!filter->before)
		filter->before = INT64_MAX;
	return true;
}

/* An empty variable must not pass for a filter that found nothing. */
static bool read_names(struct call_filter *filter, const json_t *params, const char *key,
                       const char **value, struct error *err)
{
	size_t commas = 0;

	*value = field_text(params, key);
	if (!*value)
		return true;
	if (!(*value)[strspn(*value, ", ")])
		return failure(err, REASON_INVALID, "The filter %s is empty. Give it a name.", key);
	for (const char *at = *value; (at = strchr(at, ',')); at++)
		commas++;
	if (commas >= MAX_NAMES)
		return failure(err, REASON_TOO_LARGE,
		               "The filter %s can hold at most %d names. Name fewer.", key,
		               MAX_NAMES);
	/* The name of a chat or a person may have these, but a VM's can't. */
	filter->unmatched_pattern |= strpbrk(*value, "*?") != NULL;
	if (strpbrk(*value, "*?") && text_equal(key, "vm"))
		return failure(err, REASON_INVALID,
		               "The filter %s takes no patterns. Join whole names with commas.",
		               key);
	return true;
}

static void add_tag(struct call_filter *filter, const struct call *call, const char *tag)
{
	const struct registry *registry = &call->service->inventory->registry;
	struct rights rights = call_rights(call);
	struct error unknown;

	strlist_add(&filter->tags, tag);
	if (!registry_check_tag(registry, &rights, tag, &unknown))
		set_text(filter->unknown_tags, tag, unknown.message);
	for (size_t i = 0; i < registry->len; i++)
		if (vm_is_target(registry->vms[i], tag) && rights_on(&rights, registry->vms[i]))
			strlist_add(&filter->vms, registry->vms[i]->name);
}

/* A name that no VM has may be a deleted one's, a scope's, a sandbox's, or in the wrong case. */
static void add_name(struct call_filter *filter, const struct call *call, const char *name)
{
	const struct registry *registry = &call->service->inventory->registry;
	const struct vm *vm = registry_find(registry, name);
	struct rights rights = call_rights(call);

	strlist_add(&filter->vms, name);
	if (vm && rights_on(&rights, vm))
		return;

	const char *nearest = registry_nearest(registry, &rights, name);
	char *box = xasprintf(BOX_PREFIX "%s", name);
	struct error unknown;

	strlist_add(&filter->vms, box);
	free(box);
	if (nearest && strcasecmp(nearest, name) == 0) {
		strlist_add(&filter->vms, nearest);
		return;
	}
	error_set(&unknown, REASON_NOT_FOUND,
	          "Nothing matched %s, and no VM that you may see has that name.", clip(name, 80));
	if (nearest)
		error_set(&unknown, unknown.reason, "%s Did you mean %s?", unknown.message,
		          nearest);
	set_text(filter->unknown_names, name, unknown.message);
}

static bool read_vms(struct call_filter *filter, const struct call *call, struct error *err)
{
	bool is_audit = field_given(call->params, "target");
	struct strlist asked = {0};
	const char *text;

	if (!read_names(filter, call->params, is_audit ? "target" : "vm", &text, err))
		return false;
	/* An audit entry's target may be anything, such as "run 41". */
	strlist_split(&asked, text ? text : "", is_audit ? "," : ", ");
	for (size_t i = 0; i < asked.len; i++) {
		const char *name = asked.items[i] + strspn(asked.items[i], " ");

		if (name[0] == '@' && !strlist_has(&filter->tags, name))
			add_tag(filter, call, name);
		else if (is_audit || json_object_size(filter->unknown_names) >= MAX_UNKNOWN_NAMES)
			strlist_add(&filter->vms, name);
		else
			add_name(filter, call, name);
	}
	strlist_free(&asked);
	/* Until it is complete, it matches nothing. */
	if (text)
		filter->store.vm = "";
	return true;
}

#define CHOICE(key, names) read_choice(params, #key, names, ARRAY_LEN(names), &asked->key, err)

bool call_filter_read(struct call_filter *filter, const struct call *call, struct error *err)
{
	const json_t *params = call->params;
	struct history_filter *asked = &filter->store;
	const struct {
		const char *key, **value;
	} lists[] = {
		{"user", &asked->user},         {"chat", &asked->chat},
		{"runbook", &asked->runbook},   {"approved_by", &asked->approved_by},
		{"approval", &asked->approval}, {"action", &asked->action},
		{"ticket", &asked->ticket},     {"except_kind", &asked->except_kind},
	};

	*filter = (struct call_filter){.store = HISTORY_FILTER,
	                               .unknown_tags = json_object(),
	                               .unknown_names = json_object()};
	asked->search = field_text(params, "search");
	if (asked->search && strlen(asked->search) > MAX_SEARCH_BYTES)
		return failure(err, REASON_TOO_LARGE,
		               "A search can be at most %d bytes long. Search for a part of it.",
		               MAX_SEARCH_BYTES);
	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		if (!read_names(filter, params, lists[i].key, lists[i].value, err))
			return false;
	if (!CHOICE(trigger, trigger_names))
		return false;
	if (!CHOICE(verdict, verdicts))
		return false;
	asked->guarded = read_guarded(params);
	asked->fleet = field_int(params, "fleet", 0);
	if (field_given(params, "fleet") && asked->fleet < 1)
		return failure(err, REASON_INVALID, "fleet is the id of an order's first run.");
	if (!read_kind(call, asked, err))
		return false;
	if (!CHOICE(state, approval_state_names))
		return false;
	if (!read_status(params, asked, err))
		return false;
	if (!read_period(params, asked, err))
		return false;
	if (!read_positions(params, asked, err))
		return false;
	return read_vms(filter, call, err);
}

bool call_filter_complete(struct call_filter *filter, struct store *store, struct error *err)
{
	if (filter->completed || !filter->store.vm)
		return true;
	for (size_t i = 0; i < filter->tags.len; i++) {
		const char *tag = filter->tags.items[i];
		size_t before = filter->vms.len;

		if (filter->store.visibility.everything &&
		    !history_deleted_vms(store, tag + 1, filter->store.stop, &filter->vms, err))
			return false;
		if (filter->vms.len == before && field_given(filter->unknown_tags, tag))
			return failure(err, REASON_NOT_FOUND, "%s",
			               field_text(filter->unknown_tags, tag));
	}
	filter->names = strlist_join(&filter->vms, ",");
	if (filter->names)
		filter->store.vm = filter->names;
	filter->completed = true;
	return true;
}

static void note_name(struct call_filter *filter, const char *name)
{
	if (!name)
		return;
	json_object_del(filter->unknown_names, name);
	if (text_starts_with(name, BOX_PREFIX))
		json_object_del(filter->unknown_names, name + strlen(BOX_PREFIX));
}

void call_filter_note_match(struct call_filter *filter, const json_t *record)
{
	const json_t *target;
	size_t i;

	filter->unmatched_pattern = false;
	note_name(filter, field_text(record, "vm"));
	json_array_foreach (json_object_get(record, "targets"), i, target)
		note_name(filter, json_string_value(target));
}

void call_filter_warn(const struct call_filter *filter, json_t *warnings)
{
	const char *name;
	json_t *complaint;

	json_object_foreach (filter->unknown_names, name, complaint)
		json_array_append(warnings, complaint);
	if (filter->unmatched_pattern)
		json_array_append_new(
			warnings,
			json_string("Filters take no patterns. Join whole names with commas."));
}

void call_filter_clear(struct call_filter *filter)
{
	visibility_clear(&filter->store.visibility);
	strlist_free(&filter->vms);
	strlist_free(&filter->tags);
	json_decref(filter->unknown_tags);
	json_decref(filter->unknown_names);
	free(filter->names);
}
