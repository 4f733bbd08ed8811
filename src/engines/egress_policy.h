/* What a group's sandboxes may reach. No I/O. */
#pragma once

#include "base/json.h"

enum egress_mode {
	EGRESS_OPEN,      /* every host that is not blocked */
	EGRESS_ALLOWLIST, /* only the hosts that are allowed, and not blocked */
	EGRESS_NONE,
};

extern const char *const egress_mode_names[3];

enum {
	EGRESS_HTTPS_PORT = 443,
	MAX_EGRESS_RULES = 256,
	MAX_EGRESS_SECRETS = 32,
	MAX_EGRESS_SECRET_BYTES = 4096,
};

/*
 * A rule is HOST or *.DOMAIN, perhaps with :PORT. In one of our own, SERVICE stands for any one
 * label and REGION for one such as eu-west-1. A secret's name is "HOST HEADER".
 */
struct egress_policy {
	enum egress_mode mode;
	bool https_only; /* and DNS */
	bool private_network;
	bool open_workspaces; /* otherwise they have an allowlist even in the mode open */
	struct strlist allow, block, secrets;
};

/* NULL gives the policy of a new group. */
struct egress_policy egress_policy_from_json(const json_t *object);
json_t *egress_policy_to_json(const struct egress_policy *policy);
void egress_policy_free(struct egress_policy *policy);

/* Whether it speaks of hosts, which only the proxy can tell apart. */
bool egress_policy_needs_proxy(const struct egress_policy *policy);
bool egress_policy_admits(const struct egress_policy *policy, const char *host, int port);

/* Each returns the usual spelling, which the caller frees, or NULL. */
char *egress_rule_parse(const char *text, struct error *err);
char *egress_secret_name(const char *host, const char *header, struct error *err);
bool egress_secret_check(const struct buf *value, struct error *err);

/* Appends a regular expression that matches HOST:PORT. Without a port, a rule covers any_port. */
void egress_rule_pattern(struct buf *out, const char *rule, const char *any_port);
#define EGRESS_ALLOWED_PORTS "(80|443)"
#define EGRESS_BLOCKED_PORTS "[0-9]+"
