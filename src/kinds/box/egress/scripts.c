#include "kinds/box/egress/scripts.h"

#include <stdlib.h>
#include <string.h>

#include "base/quote.h"
#include "base/script.h"
#include "base/text.h"

static const char locate_text[] =
#include "remote/egress/locate.sh.inc"
	;

static const char firewall_text[] =
#include "remote/egress/firewall.sh.inc"
	;

static const char proxy_text[] =
#include "remote/egress/proxy.sh.inc"
	;

static const char attach_text[] =
#include "remote/egress/attach.sh.inc"
	;

static const char probe_text[] =
#include "remote/egress/probe.sh.inc"
	;

static const char denials_text[] =
#include "remote/egress/denials.sh.inc"
	;

static const char unreported_text[] =
#include "remote/egress/unreported.sh.inc"
	;

static void set_patterns(struct buf *script, const char *name, const struct strlist *rules,
                         const char *any_port)
{
	struct buf patterns = {0};

	for (size_t i = 0; i < rules->len; i++) {
		egress_rule_pattern(&patterns, rules->items[i], any_port);
		buf_addc(&patterns, '\n');
	}
	script_set(script, name, buf_str(&patterns));
	buf_free(&patterns);
}

static void set_injections(struct buf *script, const struct strlist *secrets)
{
	struct strlist hosts = {0};
	struct buf rules = {0};

	for (size_t i = 0; i < secrets->len; i++) {
		const char *header = strchr(secrets->items[i], ' ') + 1;
		char *host = xmemdup(secrets->items[i], strcspn(secrets->items[i], " "));

		buf_addf(&rules,
		         "http-request set-header %s %%[env(SECRET_%zu)] "
		         "if { var(txn.host) -m str %s }\n",
		         header, i + 1, host);
		strlist_add_once(&hosts, host);
		free(host);
	}

	char *opened = strlist_join(&hosts, " ");

	script_set(script, "opened", opened);
	script_set(script, "injections", buf_str(&rules));
	free(opened);
	buf_free(&rules);
	strlist_free(&hosts);
}

void egress_script_define(struct buf *script, const struct egress_policy *policy,
                          const struct buf *secrets)
{
	const char *way = egress_policy_needs_proxy(policy) ? "proxy" : "direct";

	buf_addf(script, "connect_box() (\ncontainer=$1 way=${2:-%s}\n%s%s",
	         policy->mode == EGRESS_NONE ? "none" : way, locate_text,
	         policy->mode == EGRESS_NONE ? "" : firewall_text);
	script_set(script, "private", policy->private_network ? "yes" : "");
	script_set(script, "https_only", policy->https_only ? "yes" : "");
	if (egress_policy_needs_proxy(policy)) {
		buf_adds(script, proxy_text);
		if (policy->mode == EGRESS_ALLOWLIST)
			set_patterns(script, "allowed", &policy->allow, EGRESS_ALLOWED_PORTS);
		else
			script_set(script, "allowed", ".");
		set_patterns(script, "blocked", &policy->block, EGRESS_BLOCKED_PORTS);
		set_injections(script, &policy->secrets);
		script->secret |= secrets->len > 0;
		script_set(script, "secrets", buf_str(secrets));
	}
	buf_addf(script, "%s)\n", attach_text);
}

static void call_connect_box(struct buf *script, const char *container, const char *way)
{
	buf_adds(script, "connect_box ");
	shell_quote(script, container);
	buf_addf(script, "%s </dev/null >/dev/null\n", way);
}

void egress_script_connect(struct buf *script, const char *container, int64_t stamp,
                           const struct strlist *hosts)
{
	buf_addf(script, "stamp=%lld https_ports='%d", (long long)stamp, EGRESS_HTTPS_PORT);
	for (size_t i = 0; i < hosts->len; i++) {
		const char *colon = strchr(hosts->items[i], ':');
		int64_t port;

		if (colon && text_to_int(colon + 1, 1, UINT16_MAX, &port))
			buf_addf(script, " %d", (int)port);
	}
	buf_adds(script, "'\n");
	set_patterns(script, "also_allowed", hosts, EGRESS_ALLOWED_PORTS);
	call_connect_box(script, container, "");
}

void egress_script_disconnect(struct buf *script, const char *container)
{
	call_connect_box(script, container, " none");
}

void egress_script_prune(struct buf *script, const char *container, int64_t stamp)
{
	buf_addf(script, "stamp=%lld\n", (long long)stamp);
	call_connect_box(script, container, " prune");
}

void egress_script_probe(struct buf *script)
{
	buf_addf(script, "(\nprivate= https_only=\n%s%s)\n", firewall_text, probe_text);
}

void egress_script_denials(struct buf *script, const char *container)
{
	buf_adds(script, locate_text);
	script_set(script, "container", container);
	buf_addf(script, "locate \"$container\" || exit\n%s", denials_text);
}

void egress_script_report_at_exit(struct buf *script, const char *container, const char *mark)
{
	buf_adds(script, locate_text);
	script_set(script, "watched", container);
	script_set(script, "trailer_mark", mark);
	buf_adds(script, unreported_text);
}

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

/* TIME REASON PORT HOST */
static void read_log_line(json_t *tally, const char *line)
{
	struct denial denial = {.protocol = "tcp", .count = 1};
	struct strlist words = {0};

	strlist_split(&words, line, " ");
	if (words.len >= 4 && text_to_int(words.items[0], 1, UINT32_MAX, &denial.at) &&
	    !text_equal(words.items[1], "-") &&
	    text_to_int(words.items[2], 0, UINT16_MAX, &denial.port)) {
		denial.at *= 1000;
		denial.reason = words.items[1];
		denial.host = text_equal(words.items[3], "-") ? "" : words.items[3];
		count_denial(tally, &denial);
	}
	strlist_free(&words);
}

static void read_set(json_t *tally, const json_t *set, const struct egress_policy *policy,
                     int64_t now_ms)
{
	const json_t *elements = json_object_get(set, "elem");

	for (size_t i = 0; i < json_array_size(elements); i++) {
		struct denial denial = {.reason = "private_address"};
		json_int_t port, expires, count;

		if (json_unpack(json_array_get(elements, i), "{s{s{s[ssI]} sI s{sI}}}", "elem",
		                "val", "concat", &denial.host, &denial.protocol, &port, "expires",
		                &expires, "counter", "packets", &count) != 0 ||
		    expires < 0 || expires > UINT32_MAX || count < 0 || count > UINT32_MAX)
			continue;
		if (egress_policy_needs_proxy(policy))
			denial.reason = "no_host_name";
		else if (policy->https_only && (port != 443 || !text_equal(denial.protocol, "tcp")))
			denial.reason = "https_only";
		denial.port = port;
		denial.count = count;
		/* An entry lasts for a day from the last attempt. */
		denial.at = now_ms - (24 * 60 * 60 - 1 - expires) * 1000;
		count_denial(tally, &denial);
	}
}

static int latest_first(const void *a, const void *b)
{
	return strcmp(field_text_or(*(json_t *const *)b, "last_at", ""),
	              field_text_or(*(json_t *const *)a, "last_at", ""));
}

json_t *egress_denials_parse(const char *output, const struct egress_policy *policy, int64_t now_ms)
{
	json_t *tally = json_object(), *denials = json_array(), *row;
	struct strlist lines = {0};
	const char *key;
	size_t count = 0;

	strlist_split(&lines, output, "\n");
	for (size_t i = 0; i < lines.len; i++) {
		json_t *table =
			lines.items[i][0] == '{' ? json_loads(lines.items[i], 0, NULL) : NULL;
		const json_t *parts = json_object_get(table, "nftables");

		if (!table)
			read_log_line(tally, lines.items[i]);
		for (size_t j = 0; j < json_array_size(parts); j++)
			read_set(tally, json_object_get(json_array_get(parts, j), "set"), policy,
			         now_ms);
		json_decref(table);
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
