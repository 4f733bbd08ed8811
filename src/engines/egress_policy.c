#include "engines/egress_policy.h"

#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

enum {
	MAX_HOST_BYTES = 253,
	MAX_LABEL_BYTES = 63,
	MAX_HEADER_BYTES = 64,
};

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"

const char *const egress_mode_names[3] = {"open", "allowlist", "none"};

struct egress_policy egress_policy_from_json(const json_t *object)
{
	int mode = text_index(field_text_or(object, "mode", "open"), egress_mode_names,
	                      ARRAY_LEN(egress_mode_names));
	struct egress_policy policy = {.mode = mode < 0 ? EGRESS_NONE : (enum egress_mode)mode,
	                               .https_only = field_bool(object, "https_only"),
	                               .private_network = field_bool(object, "private_network"),
	                               .open_workspaces = field_bool(object, "open_workspaces")};
	const json_t *secrets = json_object_get(object, "secrets");

	field_list(object, "allow", &policy.allow);
	field_list(object, "block", &policy.block);
	for (size_t i = 0; i < json_array_size(secrets); i++) {
		const json_t *secret = json_array_get(secrets, i);
		char *name = xasprintf("%s %s", field_text_or(secret, "host", ""),
		                       field_text_or(secret, "header", ""));

		strlist_add(&policy.secrets, name);
		free(name);
	}
	return policy;
}

json_t *egress_policy_to_json(const struct egress_policy *policy)
{
	json_t *object = json_object(), *secrets = json_array();

	set_text(object, "mode", egress_mode_names[policy->mode]);
	set_bool(object, "https_only", policy->https_only);
	set_bool(object, "private_network", policy->private_network);
	set_bool(object, "open_workspaces", policy->open_workspaces);
	set_list(object, "allow", &policy->allow);
	set_list(object, "block", &policy->block);
	for (size_t i = 0; i < policy->secrets.len; i++) {
		const char *name = policy->secrets.items[i];
		size_t host_len = strcspn(name, " ");

		json_array_append_new(secrets, json_pack("{ss% ss}", "host", name, host_len,
		                                         "header", name + host_len + 1));
	}
	json_object_set_new(object, "secrets", secrets);
	return object;
}

void egress_policy_free(struct egress_policy *policy)
{
	strlist_free(&policy->allow);
	strlist_free(&policy->block);
	strlist_free(&policy->secrets);
}

bool egress_policy_needs_proxy(const struct egress_policy *policy)
{
	return policy->mode == EGRESS_ALLOWLIST ||
	       (policy->mode == EGRESS_OPEN && (policy->block.len || policy->secrets.len));
}

void egress_rule_pattern(struct buf *out, const char *rule, const char *any_port)
{
	buf_addc(out, '^');
	for (; *rule && *rule != ':'; rule++) {
		if (text_starts_with(rule, "SERVICE")) {
			buf_adds(out, "[a-z0-9-]+");
			rule += strlen("SERVICE") - 1;
		} else if (text_starts_with(rule, "REGION")) {
			buf_adds(out, "[a-z][a-z](-[a-z]+)+-[0-9]+");
			rule += strlen("REGION") - 1;
		} else if (*rule == '*') {
			buf_adds(out, ".+");
		} else if (*rule == '.') {
			buf_adds(out, "[.]");
		} else {
			buf_addc(out, *rule);
		}
	}
	buf_addf(out, ":%s$", *rule ? rule + 1 : any_port);
}

static bool any_rule_covers(const struct strlist *rules, const char *any_port, const char *asked)
{
	bool covered = false;

	for (size_t i = 0; i < rules->len && !covered; i++) {
		struct buf pattern = {0};
		regex_t compiled;

		egress_rule_pattern(&pattern, rules->items[i], any_port);
		if (regcomp(&compiled, pattern.data, REG_EXTENDED | REG_NOSUB) == 0) {
			covered = regexec(&compiled, asked, 0, NULL, 0) == 0;
			regfree(&compiled);
		}
		buf_free(&pattern);
	}
	return covered;
}

bool egress_policy_admits(const struct egress_policy *policy, const char *host, int port)
{
	if (policy->mode == EGRESS_NONE || (policy->https_only && port != EGRESS_HTTPS_PORT))
		return false;

	char *asked = xasprintf("%s:%d", host, port);
	bool blocked = any_rule_covers(&policy->block, EGRESS_BLOCKED_PORTS, asked);
	bool allowed = any_rule_covers(&policy->allow, EGRESS_ALLOWED_PORTS, asked);

	free(asked);
	return !blocked && (allowed || policy->mode == EGRESS_OPEN);
}

static char *in_lower_case(const char *text, size_t len)
{
	char *copy = xmemdup(text, len);

	for (char *at = copy; *at; at++)
		if (*at >= 'A' && *at <= 'Z')
			*at += 'a' - 'A';
	return copy;
}

/* The last label starts with a letter, which rules out every spelling of an address. */
static bool is_host_name(const char *name)
{
	if (strlen(name) > MAX_HOST_BYTES)
		return false;
	for (;;) {
		size_t len = strspn(name, LETTERS_AND_DIGITS "-_");

		if (!len || len > MAX_LABEL_BYTES || *name == '-')
			return false;
		if (name[len] != '.')
			return !name[len] && islower((unsigned char)*name) && !strchr(name, '_');
		name += len + 1;
	}
}

char *egress_rule_parse(const char *text, struct error *err)
{
	size_t len = strcspn(text, ":");
	char *host = in_lower_case(text, len - (len && text[len - 1] == '.')), *rule = NULL;
	int64_t port = 0;

	if (strchr(text, '/'))
		error_set(err, REASON_INVALID,
		          "\"%s\" is a URL or a network, and rules go by host name. Give the "
		          "name alone, such as example.com.",
		          clip(text, 200));
	else if (!is_host_name(text_starts_with(host, "*.") ? host + 2 : host))
		error_set(err, REASON_INVALID,
		          "\"%s\" is not a host name. Give one in ASCII, such as example.com or "
		          "'*.debian.org', and not an address.",
		          clip(text, 200));
	else if (text[len] && !text_to_int(text + len + 1, 1, 65535, &port))
		error_set(err, REASON_INVALID, "\"%s\" needs a port from 1 to 65535.",
		          clip(text, 200));
	else
		rule = port ? xasprintf("%s:%d", host, (int)port) : xstrdup(host);
	free(host);
	return rule;
}

static bool header_check(const char *field, struct error *err)
{
	static const char *const structural[] = {
		"host", "content-length", "transfer-encoding", "connection", "upgrade", "te",
	};
	size_t len = strlen(field);

	/* Not quoted: it may be the whole header, with its secret. */
	if (!isalpha((unsigned char)*field) || len > MAX_HEADER_BYTES ||
	    strspn(field, LETTERS_AND_DIGITS "-_") != len)
		return failure(
			err, REASON_INVALID,
			"That is not a header's name. Give the name alone, such as Authorization.");
	if (text_index(field, structural, ARRAY_LEN(structural)) >= 0)
		return failure(err, REASON_INVALID,
		               "The header %s is part of HTTP itself. Choose another.", field);
	return true;
}

char *egress_secret_name(const char *host, const char *header, struct error *err)
{
	char *rule = egress_rule_parse(host, err), *name = NULL;

	if (!rule)
		return NULL;

	char *field = in_lower_case(header, strlen(header));

	if (strpbrk(rule, "*:"))
		error_set(err, REASON_INVALID,
		          "A secret goes to one host, over HTTPS on port 443. Give its name "
		          "without a * or a port.");
	else if (header_check(field, err))
		name = xasprintf("%s %s", rule, field);
	free(rule);
	free(field);
	return name;
}

bool egress_secret_check(const struct buf *value, struct error *err)
{
	if (!value->len)
		return failure(err, REASON_INVALID,
		               "The header's value is empty. Give all of it, such as \"Bearer\", a "
		               "space and the token.");
	if (value->len > MAX_EGRESS_SECRET_BYTES)
		return failure(err, REASON_TOO_LARGE, "A header's value can have at most %d bytes.",
		               MAX_EGRESS_SECRET_BYTES);
	for (size_t i = 0; i < value->len; i++)
		if (value->data[i] < ' ' || value->data[i] > '~')
			return failure(err, REASON_INVALID,
			               "A header's value must be one line of printable ASCII, and "
			               "byte %zu is not. Check how it was copied.",
			               i + 1);
	return true;
}
