/* Adds up the connections that an egress policy denied. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "engines/replies.h"

struct denial {
	const char *host, *protocol, *reason;
	int64_t port, count, at;
};

/* tally has one object for each kind of denial. */
static void count_denial(json_t *tally, const struct denial *denial)
{
	char *key = xasprintf("%s %s %lld %s", denial->protocol, denial->reason,
	                      (long long)denial->port, denial->host);
	json_t *row = json_object_get(tally, key);

	if (!row) {
		row = json_object();
		set_text(row, "host", denial->host[0] ? denial->host : NULL);
		set_int(row, "port", denial->port);
		set_text(row, "protocol", denial->protocol);
		set_text(row, "reason", denial->reason);
		json_object_set_new_nocheck(tally, key, row);
	}
	set_int(row, "count", field_int(row, "count", 0) + denial->count);
	set_time(row, "last_at", denial->at);
	free(key);
}

static bool read_named(struct denial *denial, char *const *words)
{
	if (!text_to_int(words[0], 1, UINT32_MAX, &denial->at) || text_equal(words[1], "-"))
		return false;
	denial->at *= 1000;
	denial->reason = words[1];
	denial->host = text_equal(words[3], "-") ? "" : words[3];
	return true;
}

/* A packet filter doesn't say which rule it was, but the policy tells. */
static bool read_dropped(struct denial *denial, char *const *words,
                         const struct egress_policy *policy, int64_t now_ms)
{
	int64_t seconds_ago;

	if (!text_to_int(words[4], 0, UINT32_MAX, &denial->count))
		return false;
	if (!text_to_int(words[5], 0, UINT32_MAX, &seconds_ago))
		return false;
	denial->at = now_ms - seconds_ago * 1000;
	denial->protocol = words[1];
	denial->host = words[3];
	denial->reason = "private_address";
	if (egress_policy_needs_proxy(policy))
		denial->reason = "no_host_name";
	else if (policy->https_only &&
	         (denial->port != EGRESS_HTTPS_PORT || !text_equal(denial->protocol, "tcp")))
		denial->reason = "https_only";
	return true;
}

static bool read_denial(struct denial *denial, const struct strlist *words,
                        const struct egress_policy *policy, int64_t now_ms)
{
	*denial = (struct denial){.protocol = "tcp", .count = 1};
	if (words->len < 4 || !text_to_int(words->items[2], 0, UINT16_MAX, &denial->port))
		return false;
	if (words->len == 6 && text_equal(words->items[0], "dropped"))
		return read_dropped(denial, words->items, policy, now_ms);
	return read_named(denial, words->items);
}

static int latest_first(const void *a, const void *b)
{
	return strcmp(field_text_or(*(json_t *const *)b, "last_at", ""),
	              field_text_or(*(json_t *const *)a, "last_at", ""));
}

json_t *reply_denials(const char *printed, const struct egress_policy *policy, int64_t now_ms)
{
	json_t *tally = json_object(), *denials = json_array(), *row;
	struct strlist lines = {0};
	const char *key;
	size_t count = 0;

	strlist_split(&lines, printed, "\n");
	for (size_t i = 0; i < lines.len; i++) {
		struct strlist words = {0};
		struct denial denial;

		strlist_split(&words, lines.items[i], " ");
		if (read_denial(&denial, &words, policy, now_ms))
			count_denial(tally, &denial);
		strlist_free(&words);
	}

	json_t **rows = xcalloc(json_object_size(tally) + 1, sizeof(json_t *));

	json_object_foreach (tally, key, row)
		rows[count++] = row;
	qsort(rows, count, sizeof(json_t *), latest_first);
	for (size_t i = 0; i < count; i++)
		json_array_append(denials, rows[i]);
	free(rows);
	json_decref(tally);
	strlist_free(&lines);
	return denials;
}
