#include "engines/podman/network.h"

#include <stdlib.h>
#include <string.h>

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

static void set_secrets(struct buf *script, const struct engine_network *network)
{
	const struct strlist *names = &network->policy.secrets;
	struct strlist hosts = {0};

	for (size_t i = 0; i < names->len; i++) {
		char *host = xmemdup(names->items[i], strcspn(names->items[i], " "));

		strlist_add_once(&hosts, host);
		free(host);
	}

	char *opened = strlist_join(&hosts, " "), *injected = strlist_join(names, "\n");

	script_set(script, "opened", opened);
	script_set(script, "injected", injected);
	script->secret |= *network->secrets != '\0';
	script_set(script, "secrets", network->secrets);
	free(injected);
	free(opened);
	strlist_free(&hosts);
}

static void set_policy(struct buf *script, const struct engine_network *network)
{
	const struct egress_policy *policy = &network->policy;

	script_set_flag(script, "private", policy->private_network);
	script_set_flag(script, "https_only", policy->https_only);
	if (!egress_policy_needs_proxy(policy)) {
		script_set(script, "way", policy->mode == EGRESS_NONE ? "none" : "direct");
		return;
	}
	script_set(script, "way", "proxy");
	if (policy->mode == EGRESS_ALLOWLIST)
		set_patterns(script, "allowed", &policy->allow, EGRESS_ALLOWED_PORTS);
	else
		script_set(script, "allowed", ".");
	set_patterns(script, "blocked", &policy->block, EGRESS_BLOCKED_PORTS);
	set_secrets(script, network);
}

/* What differs among sandboxes with one policy. */
static void set_own(struct buf *script, const struct engine_network *network)
{
	struct buf ports = {0};

	buf_addf(&ports, "%d", EGRESS_HTTPS_PORT);
	for (size_t i = 0; i < network->hosts.len; i++) {
		const char *colon = strchr(network->hosts.items[i], ':');
		int64_t port;

		if (colon && text_to_int(colon + 1, 1, UINT16_MAX, &port))
			buf_addf(&ports, " %d", (int)port);
	}
	script_set_int(script, "stamp", network->stamp);
	script_set(script, "https_ports", ports.data);
	set_patterns(script, "also_allowed", &network->hosts, EGRESS_ALLOWED_PORTS);
	buf_free(&ports);
}

void podman_define_locating(struct buf *script)
{
	buf_adds(script, locate_text);
}

/* Every command in a sandbox carries these, so only what the policies need is sent. */
static void define(struct buf *script, const struct engine_network *networks, size_t count)
{
	bool any_connected = false, any_proxied = false;

	for (size_t i = 0; i < count; i++) {
		any_connected |= networks[i].policy.mode != EGRESS_NONE;
		any_proxied |= egress_policy_needs_proxy(&networks[i].policy);
	}
	buf_adds(script, locate_text);
	if (any_connected)
		buf_adds(script, firewall_text);
	if (any_proxied)
		buf_adds(script, proxy_text);
	buf_adds(script, attach_text);
}

void podman_define_network(struct buf *script, const struct engine_network *network)
{
	define(script, network, 1);
	set_policy(script, network);
	set_own(script, network);
}

void podman_connect_all(struct buf *script, const struct engine_network *networks, size_t count)
{
	struct buf in_force = SECRET_BUF;

	define(script, networks, count);
	/* All lose the old policy first, so that one that is slow can't prolong it for the rest. */
	for (size_t i = 0; i < count; i++)
		script_call(script, "disconnect_next", networks[i].handle, NULL);
	for (size_t i = 0; i < count; i++) {
		struct buf policy = SECRET_BUF;

		if (!networks[i].is_running)
			continue;
		set_policy(&policy, &networks[i]);
		script->secret |= *networks[i].secrets != '\0';
		if (!text_equal(policy.data, in_force.data))
			buf_adds(script, policy.data);
		buf_free(&in_force);
		in_force = policy;
		set_own(script, &networks[i]);
		script_call(script, "connect_next", networks[i].handle, NULL);
	}
	script_call(script, "none_failed", NULL);
	buf_free(&in_force);
}

void podman_probe_network(struct buf *script)
{
	script_set_flag(script, "private", false);
	script_set_flag(script, "https_only", false);
	buf_adds(script, firewall_text);
	buf_adds(script, probe_text);
}
