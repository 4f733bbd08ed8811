#include "protocol/catalog/plan.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/quote.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define ALPHANUMERIC DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define PLAN_SHAPE \
	"A plan is one JSON object with operation, limit, filters and catalog_version, and " \
	"nothing else."

enum {
	MAX_RESOLVERS = 4,
	MAX_LABEL_BYTES = 63,
	MAX_QUOTED_BYTES = 40,
};

static const struct filter limit_filter = {"limit", FILTER_INTEGER, .min = 1, .max = MAX_ROWS};

static bool is_made_of(const char *text, const char *allowed)
{
	return *text && !text[strspn(text, allowed)];
}

/* A refusal may be read by a model, so it repeats a name but never a sentence. */
static const char *quotable(const char *name)
{
	return is_made_of(name, ALPHANUMERIC "._-") && strlen(name) <= MAX_QUOTED_BYTES
	               ? name
	               : "(not shown)";
}

bool text_is_guid(const char *text)
{
	for (const char *shape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"; *shape; shape++, text++)
		if (!*text || !strchr(*shape == '-' ? "-" : DIGITS "abcdefABCDEF", *text))
			return false;
	return !*text;
}

static bool is_address(const char *text, int family)
{
	struct in6_addr address;

	return inet_pton(family, text, &address) == 1;
}

bool text_is_host(const char *text)
{
	if (is_address(text, AF_INET) || is_address(text, AF_INET6))
		return true;
	for (const char *label = text;; label++) {
		size_t len = strspn(label, ALPHANUMERIC "-_");
		bool numeric = strspn(label, DIGITS) == len;

		if (!len || len > MAX_LABEL_BYTES || *label == '-')
			return false;
		label += len;
		if (!*label || strcmp(label, ".") == 0)
			return !numeric;
		if (*label != '.')
			return false;
	}
}

/* Cuts text up as it goes. */
static bool is_resolver(char *text)
{
	char *colon = strrchr(text, ':');
	int64_t port;

	if (strcmp(text, "system") == 0 || is_address(text, AF_INET) || is_address(text, AF_INET6))
		return true;
	if (!colon || colon == text || !is_made_of(colon + 1, DIGITS) ||
	    !text_to_int(colon + 1, 1, UINT16_MAX, &port))
		return false;
	*colon = '\0';
	if (*text != '[' || colon[-1] != ']')
		return is_address(text, AF_INET);
	colon[-1] = '\0';
	return is_address(text + 1, AF_INET6);
}

static bool are_resolvers(const char *text)
{
	struct strlist resolvers = {0};

	strlist_split(&resolvers, text, ",");

	bool ok = resolvers.len && resolvers.len <= MAX_RESOLVERS;

	for (size_t i = 0; ok && i < resolvers.len; i++)
		ok = is_resolver(resolvers.items[i]);
	strlist_free(&resolvers);
	return ok;
}

static bool is_visible(const char *text)
{
	uint32_t codepoint;

	for (size_t left = strlen(text), size; left; left -= size, text += size) {
		size = utf8_decode(text, left, &codepoint);
		if (!size || codepoint_is_hidden(codepoint))
			return false;
	}
	return true;
}

static bool is_choice(const char *choices, const char *text)
{
	struct strlist list = {0};

	strlist_split(&list, choices, "|");

	bool found = strlist_has(&list, text);

	strlist_free(&list);
	return found;
}

static bool fits(const struct filter *filter, const json_t *value)
{
	const char *text = json_string_value(value);

	if (filter->type == FILTER_INTEGER)
		return json_is_integer(value) && json_integer_value(value) >= filter->min &&
		       json_integer_value(value) <= filter->max;
	if (filter->type == FILTER_BOOLEAN)
		return json_is_boolean(value);
	if (!text || !*text || json_string_length(value) > MAX_FILTER_BYTES)
		return false;
	switch (filter->type) {
	case FILTER_CHOICE:
		return is_choice(filter->choices, text);
	case FILTER_HOST:
		return text_is_host(text);
	case FILTER_RESOLVERS:
		return are_resolvers(text);
	case FILTER_WORD:
		return strchr(ALPHANUMERIC, *text) && is_made_of(text, ALPHANUMERIC "._-@:/");
	case FILTER_GUID:
		return text_is_guid(text);
	default:
		return is_visible(text);
	}
}

static bool misfit(const struct filter *filter, struct error *err)
{
	static const char *const wanted[] = {
		[FILTER_BOOLEAN] = "true or false",
		[FILTER_HOST] = "a DNS name or an address, without a scheme, port or path",
		[FILTER_RESOLVERS] = "up to 4 of system, ADDRESS and ADDRESS:PORT, between commas",
		[FILTER_WORD] = "a letter or digit, and then up to 252 of those and . _ - @ : /",
		[FILTER_TEXT] = "1 to 253 bytes of visible text",
		[FILTER_GUID] = "a GUID, such as 00000000-0000-0000-0000-000000000000",
	};

	if (filter->type == FILTER_INTEGER)
		return failure(err, REASON_INVALID,
		               "%s must be a whole number from %" PRId64 " to %" PRId64 ".",
		               filter->name, filter->min, filter->max);
	if (filter->type == FILTER_CHOICE)
		return failure(err, REASON_INVALID, "%s must be one of %s.", filter->name,
		               filter->choices);
	return failure(err, REASON_INVALID, "%s must be %s.", filter->name, wanted[filter->type]);
}

static void add_suggestion(struct buf *out, const struct nearest *nearest)
{
	if (nearest->best)
		buf_addf(out, " Did you mean %s?", nearest->best);
}

static bool no_such_operation(const char *name, struct error *err)
{
	struct nearest nearest = {.typed = quotable(name ? name : "")};
	const struct operation *operation;
	struct buf text = {0};

	for (size_t i = 0; (operation = operation_at(i)); i++)
		nearest_offer(&nearest, operation->name);
	if (name)
		buf_addf(&text, "The catalog has no operation %s, and none that changes anything.",
		         quotable(name));
	else
		buf_adds(&text, "The plan must name its operation, as a string.");
	add_suggestion(&text, &nearest);
	error_set(err, REASON_INVALID, "%s", text.data);
	buf_free(&text);
	return false;
}

static bool no_such_filter(const struct operation *operation, const char *name, struct error *err)
{
	struct nearest nearest = {.typed = quotable(name)};
	struct buf suggestion = {0};

	for (const struct filter *filter = operation->filters; filter->name; filter++)
		nearest_offer(&nearest, filter->name);
	add_suggestion(&suggestion, &nearest);
	error_set(err, REASON_INVALID, "%s has no filter %s.%s", operation->name, quotable(name),
	          buf_str(&suggestion));
	buf_free(&suggestion);
	return false;
}

static void copy_value(struct plan *plan, size_t index, const json_t *value)
{
	char *text = plan->values[index].text;
	size_t room = sizeof(plan->values[index].text);

	plan->values[index].given = true;
	plan->values[index].number = json_is_true(value) ? 1 : json_integer_value(value);
	if (json_is_integer(value))
		snprintf(text, room, "%" PRId64, plan->values[index].number);
	else if (json_is_boolean(value))
		snprintf(text, room, "%s", json_is_true(value) ? "true" : "false");
	else
		snprintf(text, room, "%s", json_string_value(value));
}

static bool take_filters(struct plan *plan, json_t *filters, struct error *err)
{
	const struct operation *operation = plan->operation;
	const char *name;
	json_t *value;

	json_object_foreach (filters, name, value)
		if (!operation_filter(operation, name))
			return no_such_filter(operation, name, err);
	for (size_t i = 0; operation->filters[i].name; i++) {
		const struct filter *filter = &operation->filters[i];

		if (field_given(filters, filter->name)) {
			value = json_object_get(filters, filter->name);
			if (!fits(filter, value))
				return misfit(filter, err);
			if (filter->excludes && field_given(filters, filter->excludes))
				return failure(err, REASON_INVALID,
				               "%s and %s can't be used together. Choose one.",
				               filter->name, filter->excludes);
			copy_value(plan, i, value);
		} else if (filter->required) {
			return failure(err, REASON_INVALID, "%s needs the filter %s, as in %s.",
			               operation->name, filter->name, operation->example);
		} else if ((value = filter_initial(filter))) {
			copy_value(plan, i, value);
			json_decref(value);
		}
	}
	return true;
}

static bool take_plan(struct plan *plan, json_t *object, struct error *err)
{
	static const char *const known[] = {"operation", "limit", "filters", "catalog_version"};
	const char *name;
	json_t *value;

	if (!json_is_object(object))
		return failure(err, REASON_INVALID, PLAN_SHAPE);
	json_object_foreach (object, name, value)
		if (text_index(name, known, ARRAY_LEN(known)) < 0)
			return failure(err, REASON_INVALID,
			               "A plan can't hold the property %s. " PLAN_SHAPE,
			               quotable(name));
	if (field_given(object, "catalog_version") &&
	    field_int(object, "catalog_version", 0) != CATALOG_VERSION)
		return failure(err, REASON_INVALID,
		               "The plan's catalog_version is not this catalog's, which is the "
		               "number %d. List the catalog, and write the plan for that.",
		               CATALOG_VERSION);
	plan->operation = operation_find(field_text(object, "operation"));
	if (!plan->operation)
		return no_such_operation(field_text(object, "operation"), err);
	if (field_given(object, "limit") && !fits(&limit_filter, json_object_get(object, "limit")))
		return misfit(&limit_filter, err);
	plan->limit = (int)field_int(object, "limit", DEFAULT_ROWS);
	value = json_object_get(object, "filters");
	if (field_given(object, "filters") && !json_is_object(value))
		return failure(err, REASON_INVALID, "filters must be an object.");
	return take_filters(plan, value, err);
}

/* Adds to a refusal what would have been accepted. Returns false. */
static bool clarify(const struct plan *plan, struct error *err)
{
	const struct operation *operation = plan->operation;
	struct strlist names = {0};

	for (size_t i = 0; operation && operation->filters[i].name; i++)
		strlist_add(&names, operation->filters[i].name);
	for (size_t i = 0; !operation && operation_at(i); i++)
		strlist_add(&names, operation_at(i)->name);

	char *list = strlist_join(&names, ", ");

	error_set(err, err->reason, "%s Supported %s%s: %s.", err->message,
	          operation ? "filters of " : "operations", operation ? operation->name : "",
	          names.len ? list : "none");
	free(list);
	strlist_free(&names);
	return false;
}

/* Takes over object. */
static bool adopt_plan(struct plan *plan, json_t *object, struct error *err)
{
	bool ok = take_plan(plan, object, err);

	json_decref(object);
	if (!ok)
		return clarify(plan, err);
	return true;
}

bool plan_is_too_large(struct error *err)
{
	error_set(err, REASON_TOO_LARGE, "A plan can be at most %d bytes. " PLAN_SHAPE,
	          MAX_PLAN_BYTES);
	return clarify(&(struct plan){0}, err);
}

bool plan_parse(struct plan *plan, const char *text, size_t len, struct error *err)
{
	json_error_t problem;

	*plan = (struct plan){0};
	if (len >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) {
		text += 3;
		len -= 3;
	}
	if (len > MAX_PLAN_BYTES)
		return plan_is_too_large(err);
	if (memchr(text, '\0', len)) {
		error_set(err, REASON_INVALID, "The plan holds a NUL byte. Save it as UTF-8.");
		return clarify(plan, err);
	}

	json_t *object = json_loadb(text, len, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &problem);

	if (object)
		return adopt_plan(plan, object, err);
	error_set(err, REASON_INVALID, "The plan %s at line %d, column %d. " PLAN_SHAPE,
	          json_error_code(&problem) == json_error_duplicate_key ? "has a duplicate key"
	                                                                : "is not valid JSON",
	          problem.line, problem.column);
	return clarify(plan, err);
}

static bool take_word(const struct operation *operation, const char *word, json_t *object,
                      struct error *err)
{
	size_t len = strcspn(word, "=");
	char *name = xmemdup(word, len);
	bool is_limit = strcmp(name, "limit") == 0, ok = false;
	const struct filter *filter = is_limit ? &limit_filter : operation_filter(operation, name);
	json_t *place = is_limit ? object : json_object_get(object, "filters");

	if (!word[len])
		error_set(err, REASON_INVALID, "%s is not FILTER=VALUE.", quotable(name));
	else if (!filter)
		no_such_filter(operation, name, err);
	else if (json_object_get(place, name))
		error_set(err, REASON_INVALID, "%s is a duplicate. Give it once.", name);
	else
		ok = !json_object_set_new(place, name,
		                          filter_value_of_text(filter, word + len + 1));
	free(name);
	return ok;
}

bool plan_of_words(struct plan *plan, const char *operation, const struct strlist *words,
                   struct error *err)
{
	json_t *object = json_pack("{so s{}}", "operation", json_text(operation), "filters");

	*plan = (struct plan){.operation = operation_find(operation)};
	for (size_t i = 0; plan->operation && i < words->len; i++) {
		if (!take_word(plan->operation, words->items[i], object, err)) {
			json_decref(object);
			return clarify(plan, err);
		}
	}
	return adopt_plan(plan, object, err);
}

const char *plan_text(const struct plan *plan, const char *name)
{
	const struct filter *filter = operation_filter(plan->operation, name);
	ptrdiff_t index = filter ? filter - plan->operation->filters : 0;

	return filter && plan->values[index].given ? plan->values[index].text : NULL;
}

int64_t plan_number(const struct plan *plan, const char *name, int64_t fallback)
{
	const struct operation *operation = plan->operation;

	return plan_text(plan, name)
	               ? plan->values[operation_filter(operation, name) - operation->filters].number
	               : fallback;
}

json_t *plan_filters(const struct plan *plan)
{
	const struct filter *filters = plan->operation->filters;
	json_t *object = json_object();

	for (size_t i = 0; filters[i].name; i++)
		if (plan->values[i].given)
			json_object_set_new(
				object, filters[i].name,
				filter_value_of_text(&filters[i], plan->values[i].text));
	return object;
}

char *plan_serialise(const struct plan *plan)
{
	json_t *object =
		json_pack("{ss si so si}", "operation", plan->operation->name, "limit", plan->limit,
	                  "filters", plan_filters(plan), "catalog_version", CATALOG_VERSION);
	struct buf text = {0};

	json_append(&text, object);
	json_decref(object);
	return buf_take(&text);
}

char *plan_words(const struct plan *plan)
{
	const struct filter *filters = plan->operation->filters;
	struct buf words = {0};

	buf_adds(&words, plan->operation->name);
	for (size_t i = 0; filters[i].name; i++) {
		if (!plan->values[i].given ||
		    (filters[i].type != FILTER_INTEGER &&
		     text_equal(plan->values[i].text, filters[i].initial)))
			continue;
		buf_addf(&words, " %s=", filters[i].name);
		shell_quote(&words, plan->values[i].text);
	}
	if (plan->limit != DEFAULT_ROWS)
		buf_addf(&words, " limit=%d", plan->limit);
	return buf_take(&words);
}
