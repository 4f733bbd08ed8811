#include "core/ssh/route.h"

#include <stdlib.h>
#include <string.h>

#include "base/bounds.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"
#include "core/ssh/pace.h"
#include "core/ssh/refusals.h"
#include "helpers/ssh/dial.h"
#include "helpers/ssh/handshake.h"
#include "helpers/ssh/key.h"
#include "helpers/ssh/login.h"

enum {
	/* A server with too many handshakes drops new ones, whoever started the others. */
	RETRIES_WHEN_DROPPED = 5,
	RETRIES_WHEN_BUSY = 12,
	FIRST_RETRY_MS = 30,
	LONGEST_RETRY_MS = 800,
};

struct hop {
	const struct vm *vm;
	const struct credential *credential; /* NULL to fetch the host key only */
	const struct vm *jump_host;          /* with outer, unless this is the first hop */
	struct link *outer;
	struct addrinfo *addresses; /* of the first hop */
	struct deadline deadline;
	struct refusals *refusals;
	struct route_report *report;
};

static void explain_tunnel(const struct hop *hop)
{
	struct error *err = &hop->report->error;
	const char *jump = hop->jump_host->name;
	char *detail = NULL;

	libssh2_session_last_error(hop->outer->session, &detail, NULL, 0);
	if (hop->outer->why == WAIT_TIMED_OUT)
		dial_failure(
			err, hop->vm,
			"timed out after %d s through %s. Check that the VM is up, and that no "
			"firewall between them drops the port.",
			CONNECT_TIMEOUT_SECONDS, jump);
	else if (hop->outer->lost)
		dial_failure(err, hop->vm, "the jump host %s closed the connection. See its log.",
		             jump);
	else if (strstr(detail, "prohibited"))
		dial_failure(
			err, hop->vm,
			"the jump host %s refuses to forward. Check AllowTcpForwarding and "
			"PermitOpen in its sshd_config, and the options of its authorized key.",
			jump);
	else
		dial_failure(err, hop->vm,
		             "the jump host %s can't reach it. Check the name and port as %s sees "
		             "them, and that sshd is running.",
		             jump, jump);
}

static struct link *open_link(const struct hop *hop)
{
	LIBSSH2_CHANNEL *tunnel;

	if (!hop->outer) {
		int fd = dial_connect(hop->vm, hop->addresses, hop->deadline, &hop->report->error);

		return fd < 0 ? NULL : link_over_socket(fd, hop->deadline);
	}
	link_begin(hop->outer, hop->deadline);
	do
		tunnel = libssh2_channel_direct_tcpip(hop->outer->session, hop->vm->host,
		                                      hop->vm->port);
	while (!tunnel && link_would_block(hop->outer) && link_retry(hop->outer));
	if (tunnel)
		return link_over_tunnel(hop->outer, tunnel);
	explain_tunnel(hop);
	return NULL;
}

static bool back_off(const struct hop *hop, int retries)
{
	int64_t ms = (int64_t)FIRST_RETRY_MS << retries;
	uint16_t jitter;

	if (ms > LONGEST_RETRY_MS)
		ms = LONGEST_RETRY_MS;
	random_bytes(&jitter, sizeof(jitter));
	deadline_wait(deadline_within(hop->deadline, ms + jitter % ms), -1, 0);
	return !deadline_ended(hop->deadline);
}

static struct link *greet(const struct hop *hop, const struct key_type *wanted,
                          struct handshake *handshake)
{
	for (int retries = 0;; retries++) {
		struct link *link = open_link(hop);

		if (!link)
			return NULL;

		enum handshake_result result =
			handshake_run(link, hop->vm, wanted, handshake, &hop->report->error);
		int allowed = result == HANDSHAKE_BUSY      ? RETRIES_WHEN_BUSY
		              : result == HANDSHAKE_DROPPED ? RETRIES_WHEN_DROPPED
		                                            : 0;

		if (result == HANDSHAKE_DONE)
			return link;
		link_free(link);
		if (retries >= allowed || !back_off(hop, retries))
			return NULL;
	}
}

static void explain_mismatch(const struct hop *hop)
{
	const struct vm *vm = hop->vm;
	const struct key_summary *seen = &hop->report->host_key;
	struct buf command = {0};

	host_key_verify_command(&command, seen->type->name);
	if (vm->host_key_type)
		error_set(
			&hop->report->error, REASON_HOST_KEY_MISMATCH,
			"Host key mismatch for %s (%s port %d): the pinned key is %s, but it "
			"presented %s (%s). No credential was sent. The VM may have been rebuilt, "
			"or someone may be intercepting the connection. Check on the VM's own "
			"console with `%s`; if the new key is right, an administrator can run "
			"`sandboxvm vm unpin %s` and Test again.",
			vm->name, vm->host, vm->port, vm->fingerprint, seen->fingerprint,
			seen->type->label, command.data, vm->name);
	else
		error_set(
			&hop->report->error, REASON_HOST_KEY_MISMATCH,
			"Host key mismatch for %s (%s port %d): you confirmed %s, but it presented "
			"%s (%s). No credential was sent, and nothing was pinned. Check the "
			"address, and compare with `%s` on the VM's own console.",
			vm->name, vm->host, vm->port, vm->fingerprint ? vm->fingerprint : "nothing",
			seen->fingerprint, seen->type->label, command.data);
	buf_free(&command);
}

/* A fingerprint that a person confirmed may be that of any of the server's keys. */
static struct link *greet_other_types(const struct hop *hop, const struct handshake *first)
{
	for (const struct key_type *type = key_types; type < key_types + KEY_TYPE_COUNT; type++) {
		struct handshake handshake;

		if (!first->offered[type - key_types] || type == first->host_key.type)
			continue;

		struct link *link = greet(hop, type, &handshake);

		if (link && text_equal(handshake.host_key.fingerprint, hop->vm->fingerprint)) {
			hop->report->host_key = handshake.host_key;
			return link;
		}
		link_free(link);
	}
	return NULL;
}

static struct link *greet_pinned(const struct hop *hop)
{
	struct handshake handshake;
	struct link *link = greet(hop, key_type_named(hop->vm->host_key_type), &handshake);

	if (!link)
		return NULL;
	hop->report->host_key = handshake.host_key;
	if (!hop->credential || text_equal(handshake.host_key.fingerprint, hop->vm->fingerprint))
		return link;
	link_free(link);
	link = hop->vm->host_key_type ? NULL : greet_other_types(hop, &handshake);
	if (!link)
		explain_mismatch(hop);
	return link;
}

/* Names for one address share a pace, as far as we can see behind them. */
static char *pace_name(const struct hop *hop)
{
	char number[NI_MAXHOST] = "";

	if (hop->outer)
		return xasprintf("%s %d via %s", hop->vm->host, hop->vm->port,
		                 hop->jump_host->host);
	getnameinfo(hop->addresses->ai_addr, hop->addresses->ai_addrlen, number, sizeof(number),
	            NULL, 0, NI_NUMERICHOST);
	return xasprintf("%s %d", number, hop->vm->port);
}

static void explain_waiting(const struct hop *hop)
{
	dial_failure(&hop->report->error, hop->vm,
	             "timed out after %d s behind other connections to this address, which get no "
	             "answer. Check that the VM is up.",
	             CONNECT_TIMEOUT_SECONDS);
}

static bool log_in(const struct hop *hop, struct link *link)
{
	if (!hop->outer) {
		link->line->login_steady_ms = clock_steady_ms();
		link->line->login_wall_ms = clock_wall_ms();
	}
	return login_run(link, hop->vm, hop->credential, &hop->report->error);
}

static struct link *enter_at_pace(struct hop *hop)
{
	char *name = pace_name(hop);
	struct pace *pace = pace_enter(name, &hop->deadline);

	free(name);
	if (!pace) {
		explain_waiting(hop);
		return NULL;
	}

	struct link *link = greet_pinned(hop);

	if (link && hop->credential && !log_in(hop, link)) {
		link_free(link);
		link = NULL;
	}
	pace_leave(pace, link != NULL);
	return link;
}

static struct link *enter(struct hop *hop)
{
	if (!hop->credential)
		return enter_at_pace(hop);

	enum login_turn turn = refusals_enter(hop->refusals, hop->vm, &hop->deadline, hop->report);

	if (turn == LOGIN_GAVE_UP)
		explain_waiting(hop);
	if (turn != LOGIN_GO)
		return NULL;

	struct link *link = enter_at_pace(hop);

	refusals_leave(hop->refusals, hop->vm, link ? NULL : hop->report);
	return link;
}

struct link *route_connect(const struct route_request *request, struct route_report *report)
{
	struct hop hop = {
		.deadline = {clock_steady_ms() + CONNECT_TIMEOUT_SECONDS * 1000,
	                     request->cancel_fd},
		.refusals = request->refusals,
		.report = report,
	};

	*report = (struct route_report){0};
	hop.addresses = dial_lookup(request->route[0], hop.deadline, &report->error);
	if (!hop.addresses)
		return NULL;
	for (size_t i = 0; i < request->route_len; i++) {
		bool logs_in = !request->host_key_only || i + 1 < request->route_len;

		*report = (struct route_report){.hop = i};
		hop.jump_host = hop.vm;
		hop.vm = request->route[i];
		hop.credential = logs_in ? &request->credentials[i] : NULL;

		struct link *link = enter(&hop);

		if (!link)
			link_free_route(hop.outer);
		hop.outer = link;
		if (!link)
			break;
	}
	freeaddrinfo(hop.addresses);
	return hop.outer;
}
