/* Readers for names, routes and sockets. */
#include <arpa/inet.h>
#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "catalog/readers.h"

enum {
	MAX_ANSWERS = 100,
};

bool address_is_private(const char *text)
{
	static const struct {
		uint32_t network;
		int bits;
	} ranges[] = {{0x0a000000, 8},  {0xac100000, 12}, {0xc0a80000, 16},
	              {0x64400000, 10}, {0x7f000000, 8},  {0xa9fe0000, 16}};
	struct in6_addr six;
	uint32_t four;

	if (inet_pton(AF_INET6, text, &six) == 1) {
		if (!IN6_IS_ADDR_V4MAPPED(&six))
			return IN6_IS_ADDR_LOOPBACK(&six) || IN6_IS_ADDR_LINKLOCAL(&six) ||
			       (six.s6_addr[0] & 0xfe) == 0xfc;
		memcpy(&four, six.s6_addr + 12, sizeof(four));
	} else if (inet_pton(AF_INET, text, &four) != 1) {
		return false;
	}
	for (size_t i = 0; i < ARRAY_LEN(ranges); i++)
		if (!((ntohl(four) ^ ranges[i].network) >> (32 - ranges[i].bits)))
			return true;
	return false;
}

struct answer {
	const char *status;
	struct strlist addresses, cnames;
};

static void note_answer(struct answer *answer, const struct line *line)
{
	static const char *const statuses[][2] = {
		{"NOERROR", "no_address"}, {"none", "no_address"}, {"NXDOMAIN", "nxdomain"},
		{"SERVFAIL", "servfail"},  {"REFUSED", "refused"}, {"timeout", "no_answer"},
	};
	size_t len = strlen(line->text);

	for (size_t i = 0; text_equal(line->tag, "status") && i < ARRAY_LEN(statuses); i++)
		if (text_equal(line->text, statuses[i][0]))
			answer->status = statuses[i][1];
	if (text_equal(line->tag, "missing"))
		answer->status = "tool_missing";
	if (text_equal(line->tag, "address") && answer->addresses.len <= MAX_ANSWERS)
		strlist_add_once(&answer->addresses, line->text);
	if (text_equal(line->tag, "cname") && len && answer->cnames.len <= MAX_ANSWERS) {
		char *name = xmemdup(line->text, len - (line->text[len - 1] == '.'));

		strlist_add_once(&answer->cnames, name);
		free(name);
	}
}

static json_t *cell_list(const struct strlist *list)
{
	json_t *array = json_array();

	for (size_t i = 0; i < list->len; i++)
		json_array_append_new(array, json_text(list->items[i]));
	return array;
}

struct comparison {
	char *first;        /* the addresses that the first resolver gave */
	char *by_family[2]; /* the first of IPv4 and of IPv6 that could be compared */
	bool differ;
	size_t asked, answered, private_count, mixed;
};

/* The system's resolver leaves out a family for which the VM has no address of its own. */
static void compare(struct comparison *comparison, const char *resolver,
                    const struct strlist *addresses)
{
	struct buf families[2] = {0};

	for (size_t i = 0; i < addresses->len; i++)
		buf_addf(&families[strchr(addresses->items[i], ':') != NULL], "%s ",
		         addresses->items[i]);
	for (size_t i = 0; i < ARRAY_LEN(families); i++) {
		if (families[i].len || !addresses->len || !text_equal(resolver, "system")) {
			if (!comparison->by_family[i])
				comparison->by_family[i] = xstrdup(buf_str(&families[i]));
			comparison->differ |=
				!text_equal(comparison->by_family[i], buf_str(&families[i]));
		}
		buf_free(&families[i]);
	}
}

static void add_answer(struct report *report, const char *resolver, struct answer *answer,
                       struct comparison *comparison)
{
	size_t count = answer->addresses.len, private_count = 0;

	strlist_sort(&answer->addresses);
	for (size_t i = 0; i < count; i++)
		private_count += address_is_private(answer->addresses.items[i]);
	report_row(report, cell_text(resolver), json_string(count ? "ok" : answer->status),
	           cell_list(&answer->addresses),
	           count ? json_boolean(private_count == count) : NULL, cell_list(&answer->cnames));
	if (text_equal(answer->status, "tool_missing"))
		return;
	if (!comparison->asked++)
		comparison->first = strlist_join(&answer->addresses, " ");
	compare(comparison, resolver, &answer->addresses);
	comparison->answered += count > 0;
	comparison->private_count += count && private_count == count;
	comparison->mixed += private_count && private_count < count;
}

void read_dns(struct report *report, const struct transcript *transcript)
{
	const struct line *end = transcript->lines + transcript->len;
	struct comparison all = {0};

	EACH_LINE (start, transcript, "resolver") {
		struct answer answer = {.status = "no_answer"};

		for (const struct line *line = start + 1;
		     line < end && !text_equal(line->tag, "resolver"); line++)
			note_answer(&answer, line);
		add_answer(report, start->text, &answer, &all);
		strlist_free(&answer.addresses);
		strlist_free(&answer.cnames);
	}

	const char *reach = all.private_count ? "private" : "public";

	json_object_set_new(report->findings, "agree",
	                    all.asked > 1 ? json_boolean(!all.differ) : json_null());
	if (!all.answered)
		report_summary(report, true,
		               all.asked ? "No resolver gave an address."
		                         : "No resolver could be asked.");
	else if (all.differ && all.answered == all.asked && !all.mixed &&
	         (!all.private_count || all.private_count == all.asked))
		report_summary(report, true,
		               "The resolvers give different addresses, all %s. One may be stale, "
		               "or the name may be load-balanced.",
		               reach);
	else if (all.differ)
		report_summary(report, true,
		               "The resolvers disagree: of %zu, %zu gave private addresses, %zu "
		               "public ones and %zu none.",
		               all.asked, all.private_count, all.answered - all.private_count,
		               all.asked - all.answered);
	else
		report_summary(report, false, "%s is %s: %s.",
		               all.asked > 1 ? "The resolvers agree, and the answer" : "The answer",
		               all.mixed ? "partly private" : reach, all.first);
	free(all.first);
	free(all.by_family[0]);
	free(all.by_family[1]);
}

/* An address from /proc/net, which writes it in words of the VM's byte order. */
static json_t *proc_address(const char *hex, size_t digits, bool big_endian)
{
	unsigned char bytes[16];
	char text[INET6_ADDRSTRLEN];

	if ((digits != 8 && digits != 32) || strspn(hex, "0123456789ABCDEF") < digits)
		return NULL;
	for (size_t i = 0; i < digits / 2; i++)
		bytes[big_endian ? i : i ^ 3] = (unsigned char)strtoul(
			(char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
	return json_text(inet_ntop(digits == 8 ? AF_INET : AF_INET6, bytes, text, sizeof(text)));
}

/* The longest prefix in the kernel's main table. Returns whether there was one. */
static bool read_route_table(struct report *report, const struct transcript *transcript,
                             const char *target)
{
	struct words words, best;
	uint32_t packed;
	int best_bits = -1;

	if (inet_pton(AF_INET, target, &packed) != 1)
		return false;

	uint32_t address = le32toh(packed);

	words_split(&best, "lo");
	if (ntohl(packed) >> 24 == 127)
		best_bits = 8;
	EACH_LINE (line, transcript, "table") {
		words_split(&words, line->text);

		unsigned long mask = strtoul(words.at[7], NULL, 16);

		if (strlen(words.at[7]) == 8 &&
		    (address & mask) == strtoul(words.at[1], NULL, 16) &&
		    __builtin_popcountl(mask) > best_bits) {
			best = words;
			best_bits = __builtin_popcountl(mask);
		}
	}
	if (best_bits >= 0)
		report_row(report, json_string("route"), NULL, cell_text(target),
		           strtoul(best.at[2], NULL, 16) ? proc_address(best.at[2], 8, false)
		                                         : NULL,
		           cell_text(best.at[0]));
	return best_bits >= 0;
}

/* Lines of traceroute and of tracepath, which may repeat a hop. */
static void read_hops(struct report *report, const struct transcript *transcript)
{
	const char *first = transcript_find(transcript, "hop");
	struct words words;
	double last = 0;

	EACH_LINE (line, transcript, "hop") {
		words_split(&words, line->text);

		double hop = leading_number(words.at[0]);
		bool answered = strpbrk(words.at[1], ".:");

		if (hop <= last || strchr(words.at[0], '?'))
			continue;
		last = hop;
		report_row(report, json_string("hop"), cell_integer(hop),
		           answered ? cell_text(words.at[1]) : NULL, NULL, NULL, NULL,
		           answered ? cell_number(leading_number(words.at[2])) : NULL);
	}
	if (transcript_find(transcript, "unfinished"))
		report_gap(report, "The trace ran out of time, so later hops are missing.");
	if (first && last < 1)
		report_gap(report, "The path could not be traced: %s", first);
}

void read_route(struct report *report, const struct transcript *transcript)
{
	const char *target = transcript_find(transcript, "target");
	const char *route = transcript_find(transcript, "route");
	bool routed = route && strstr(route, " dev ");

	if (transcript_find(transcript, "unresolved"))
		report_summary(report, true, "The name has no address here. See net.dns.");
	if (!target)
		return;
	if (routed)
		report_row(report, json_string("route"), NULL, cell_text(target),
		           word_after(route, " via ", " "), word_after(route, " dev ", " "),
		           word_after(route, " src ", " "));
	else if (!route)
		routed = read_route_table(report, transcript, target);

	const json_t *row = json_array_get(report->rows, 0);

	if (routed)
		report_summary(report, false, "%s is routed over %s, %s%s.", target,
		               field_text_or(row, "interface", "an interface"),
		               field_given(row, "gateway") ? "through " : "directly",
		               field_text_or(row, "gateway", ""));
	else if (route || transcript_find(transcript, "table"))
		report_summary(report, true, "The VM has no route to %s. %s", target,
		               route ? route : "");
	read_hops(report, transcript);
}

struct listener {
	const char *text;
	unsigned long port;
};

static int by_port(const void *a, const void *b)
{
	const struct listener *left = a, *right = b;

	return left->port != right->port ? (left->port > right->port) - (left->port < right->port)
	                                 : strcmp(left->text, right->text);
}

/* What ss said of each socket, by inode. */
static json_t *index_owners(const struct transcript *transcript)
{
	json_t *owners = json_object();

	EACH_LINE (line, transcript, "owner") {
		json_t *inode = word_after(line->text, " ino:", " ");

		if (inode)
			set_text(owners, json_string_value(inode), line->text);
		json_decref(inode);
	}
	return owners;
}

void read_ports(struct report *report, const struct transcript *transcript)
{
	struct listener *listeners = xcalloc(transcript->len, sizeof(*listeners));
	int64_t wanted = plan_number(report->plan, "port", 0);
	bool big_endian = transcript_find(transcript, "big-endian");
	json_t *owners = index_owners(transcript);
	size_t count = 0;
	struct words words;

	EACH_LINE (line, transcript, "socket") {
		const char *colon = strchr(line->text, ':');
		unsigned long port = colon ? strtoul(colon + 1, NULL, 16) : 0;

		if (port && port <= UINT16_MAX && (!wanted || (int64_t)port == wanted))
			listeners[count++] = (struct listener){line->text, port};
	}
	qsort(listeners, count, sizeof(*listeners), by_port);
	for (size_t i = 0; i < count && !report_is_full(report); i++) {
		words_split(&words, listeners[i].text);

		const char *owner = field_text_or(owners, words.at[3], "");
		const char *pid = strstr(owner, ",pid=");

		report_row(report, cell_text(words.at[0]),
		           proc_address(words.at[1], strcspn(words.at[1], ":"), big_endian),
		           json_integer((json_int_t)listeners[i].port),
		           cell_integer(leading_number(words.at[2])),
		           cell_integer(leading_number(pid ? pid + 5 : NULL)),
		           word_after(owner, "users:((\"", "\""));
	}
	json_decref(owners);
	free(listeners);
}
