#include "core/ssh/route.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/bounds.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"
#include "core/ssh/pace.h"
#include "core/ssh/refusals.h"
#include "protocol/ssh_result.h"

enum {
	/* A server with too many handshakes drops new ones, whoever started the others. */
	RETRIES_WHEN_DROPPED = 5,
	RETRIES_WHEN_BUSY = 12,
	FIRST_RETRY_MS = 30,
	LONGEST_RETRY_MS = 800,
	MAX_ADDRESS_LEN = 63,
};

struct hop {
	struct vm *vm;
	const struct credential *credential; /* NULL to fetch the host key only */
	const struct vm *jump_host;          /* NULL for the first hop */
	struct ssh_connection *connection;
	char address[MAX_ADDRESS_LEN + 1]; /* of the first hop */
	bool has_dialled;
	struct deadline deadline;
	struct route_report *report;
};

static bool ask(const struct hop *hop, struct ssh_request request, struct message *answer)
{
	request.vm = hop->vm;
	return ssh_connection_ask(hop->connection, &request, hop->deadline, answer,
	                          &hop->report->error);
}

/* A helper gives up the network when it has its one socket, so each dial takes a new process. */
static bool start_helper(struct hop *hop)
{
	struct error *err = &hop->report->error;
	struct message answer;

	ssh_connection_free(hop->connection);
	hop->connection = ssh_connection_new(err);
	if (!hop->connection)
		return false;
	if (!ask(hop, (struct ssh_request){.type = SSH_LOOK_UP}, &answer)) {
		if (clock_steady_ms() >= hop->deadline.at_ms)
			dial_failure(err, hop->vm,
			             "the name lookup got no answer. Check this machine's DNS.");
		return false;
	}
	snprintf(hop->address, sizeof(hop->address), "%.*s", (int)answer.len, answer.data);
	return true;
}

/* False if there is no greeting to judge, not even a failed one. */
static bool greet_once(struct hop *hop, const struct key_type *wanted,
                       struct ssh_greeting *greeting)
{
	struct error *err = &hop->report->error;
	struct message answer;

	if (!hop->jump_host && hop->has_dialled && !start_helper(hop))
		return false;
	hop->has_dialled = true;
	if (!ask(hop, (struct ssh_request){.type = SSH_GREET, .wanted = wanted}, &answer))
		return false;
	if (!ssh_greeting_read(answer.fields, greeting))
		return ssh_connection_lose(hop->connection, WAIT_READY, err);
	return true;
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

static bool greet(struct hop *hop, const struct key_type *wanted, struct ssh_greeting *greeting)
{
	static const int most_retries[] = {
		[HANDSHAKE_DROPPED] = RETRIES_WHEN_DROPPED,
		[HANDSHAKE_BUSY] = RETRIES_WHEN_BUSY,
	};

	for (int retries = 0; greet_once(hop, wanted, greeting); retries++) {
		if (greeting->result == HANDSHAKE_DONE)
			return true;
		hop->report->error = greeting->error;
		if (retries >= most_retries[greeting->result])
			break;
		if (!back_off(hop, retries))
			break;
	}
	return false;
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
static bool greet_other_types(struct hop *hop, const struct ssh_greeting *first)
{
	for (const struct key_type *type = key_types; type < key_types + KEY_TYPE_COUNT; type++) {
		struct ssh_greeting greeting;

		if (!first->offered[type - key_types] || type == first->host_key.type)
			continue;
		if (!greet(hop, type, &greeting)) {
			/* Trouble on our side says nothing about the server's keys. */
			if (hop->report->error.reason != REASON_CONNECT_FAILED)
				return false;
		} else if (text_equal(greeting.host_key.fingerprint, hop->vm->fingerprint)) {
			hop->report->host_key = greeting.host_key;
			return true;
		}
	}
	explain_mismatch(hop);
	return false;
}

static bool greet_pinned(struct hop *hop)
{
	struct ssh_greeting greeting;

	if (!greet(hop, key_type_named(hop->vm->host_key_type), &greeting))
		return false;
	hop->report->host_key = greeting.host_key;
	if (!hop->credential || text_equal(greeting.host_key.fingerprint, hop->vm->fingerprint))
		return true;
	if (!hop->vm->host_key_type)
		return greet_other_types(hop, &greeting);
	explain_mismatch(hop);
	return false;
}

/* Names for one address share a pace, as far as we can see behind them. */
static char *pace_name(const struct hop *hop)
{
	if (hop->jump_host)
		return xasprintf("%s %d via %s", hop->vm->host, hop->vm->port,
		                 hop->jump_host->host);
	return xasprintf("%s %d", hop->address, hop->vm->port);
}

static void explain_waiting(const struct hop *hop)
{
	dial_failure(&hop->report->error, hop->vm,
	             "timed out after %d s behind other connections to this address, which get no "
	             "answer. Check that the VM is up.",
	             CONNECT_TIMEOUT_SECONDS);
}

static bool log_in(const struct hop *hop)
{
	struct ssh_request request = {.type = SSH_LOG_IN, .credential = *hop->credential};
	struct message answer;

	if (!hop->jump_host) {
		hop->connection->login_steady_ms = clock_steady_ms();
		hop->connection->login_wall_ms = clock_wall_ms();
	}
	return ask(hop, request, &answer);
}

static bool enter_at_pace(struct hop *hop)
{
	char *name = pace_name(hop);
	struct pace *pace = pace_enter(name, &hop->deadline);

	free(name);
	if (!pace) {
		explain_waiting(hop);
		return false;
	}

	bool entered = greet_pinned(hop);

	if (entered && hop->credential)
		entered = log_in(hop);
	pace_leave(pace, entered);
	return entered;
}

static bool enter(struct hop *hop)
{
	if (!hop->credential)
		return enter_at_pace(hop);

	enum login_turn turn = refusals_enter(hop->vm, &hop->deadline, hop->report);

	if (turn == LOGIN_GAVE_UP)
		explain_waiting(hop);
	if (turn != LOGIN_GO)
		return false;

	bool entered = enter_at_pace(hop);

	refusals_leave(hop->vm, entered ? NULL : hop->report);
	return entered;
}

struct ssh_connection *route_connect(const struct route_request *request,
                                     struct route_report *report)
{
	struct hop hop = {
		.vm = request->route[0],
		.deadline = {clock_steady_ms() + CONNECT_TIMEOUT_SECONDS * 1000,
	                     request->cancel_fd},
		.report = report,
	};

	*report = (struct route_report){0};
	if (!start_helper(&hop))
		goto fail;
	for (size_t i = 0; i < request->route_len; i++) {
		bool logs_in = !request->host_key_only || i + 1 < request->route_len;

		*report = (struct route_report){.hop = i};
		hop.jump_host = i ? request->route[i - 1] : NULL;
		hop.vm = request->route[i];
		hop.credential = logs_in ? &request->credentials[i] : NULL;
		if (!enter(&hop))
			goto fail;
	}
	hop.connection->host_key = report->host_key;
	return hop.connection;
fail:
	ssh_connection_free(hop.connection);
	return NULL;
}
