/* One job, from finding a connection to its result. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "core/ssh/pool.h"
#include "core/ssh/route.h"
#include "core/ssh/ssh.h"
#include "helpers/ssh/dial.h"
#include "helpers/ssh/pump.h"
#include "helpers/ssh/sudo_hint.h"

enum {
	/* For the VM to say that it is stopping a job, and then that it has. */
	STOP_ANSWER_MS = 3000,
	STOP_FINISH_MS = 15000,
	/* A job this quick is better off without a spare starting beside it. */
	SPARES_AFTER_MS = 3,
	TAIL_BYTES = 1024,
	MAX_LOGINS = 2,
};

struct run {
	struct ssh_pool *pool;
	const struct ssh_job *job;
	const struct permit_terms *terms;
	const struct vm *vm;
	struct lease *lease;
	struct connection *connection;
	bool was_warm;
	int64_t deadline_ms;
	bool had_password;
	struct buf tail; /* of the output, for sudo's complaints */
	struct ssh_result result;
};

static void wipe_credentials(const struct run *run)
{
	for (size_t i = 0; i < run->terms->route_len; i++)
		credential_wipe(&run->job->credentials[i]);
}

static bool is_cancelled(const struct run *run)
{
	return deadline_cancelled((struct deadline){.cancel_fd = run->job->cancel_fd});
}

static void note_host_key(struct ssh_result *result, const struct key_summary *key)
{
	snprintf(result->fingerprint, sizeof(result->fingerprint), "%s",
	         key->type ? key->fingerprint : "");
	snprintf(result->host_key_type, sizeof(result->host_key_type), "%s",
	         key->type ? key->type->name : "");
	result->host_key_bits = key->bits;
}

static void drop_connection(struct run *run)
{
	connection_free(run->connection);
	run->connection = NULL;
}

static bool connect_anew(struct run *run)
{
	struct route_request request = {
		.route = run->terms->route,
		.route_len = run->terms->route_len,
		.credentials = run->job->credentials,
		.host_key_only = !run->terms->script,
		.refusals = pool_refusals(run->pool),
		.cancel_fd = run->job->cancel_fd,
	};
	struct route_report report;
	struct link *link = route_connect(&request, &report);

	note_host_key(&run->result, &report.host_key);
	run->result.failed_hop = report.hop;
	if (link)
		run->connection = connection_new(link, &report.host_key);
	else
		run->result.error = report.error;
	return link != NULL;
}

static bool claim(struct run *run, bool was_idle)
{
	struct error err;

	run->connection->dialect = run->terms->dialect;
	if (connection_claim(run->connection, run->vm, was_idle, run->job->cancel_fd, &err)) {
		run->was_warm = was_idle;
		note_host_key(&run->result, &run->connection->host_key);
		run->connection->dialect = vm_dialect(run->vm);
		return true;
	}
	if (!was_idle)
		run->result.error = err;
	drop_connection(run);
	return false;
}

static bool drop_if_old(struct run *run)
{
	if (connection_login_age_ms(run->connection) < MAX_LOGIN_AGE_MS)
		return false;
	drop_connection(run);
	return true;
}

static bool claim_pooled(struct run *run)
{
	/* Waiting for the shell takes time, so the age is checked on both sides of it. */
	if (!run->connection || drop_if_old(run) || !claim(run, true) || drop_if_old(run))
		return false;
	if (!run->connection->renewed &&
	    connection_login_age_ms(run->connection) >= RENEW_LOGIN_AFTER_MS)
		run->connection->renewed = pool_renew(run->pool, run->lease, run->job);
	return true;
}

/* Nothing of the job has left yet, so a connection that fails here can be replaced. */
static bool find_shell(struct run *run)
{
	if (claim_pooled(run))
		return true;
	for (int i = 0; i < MAX_LOGINS; i++) {
		if (is_cancelled(run) || !connect_anew(run) || !claim(run, false))
			return false;
		if (!drop_if_old(run))
			return true;
	}
	return dial_failure(&run->result.error, run->vm,
	                    "a minute passed between logging in and getting a shell, so the "
	                    "command was not sent. Check the load of the VM and its jump hosts.");
}

static void pass_output(void *context, enum stream stream, const char *data, size_t len)
{
	struct run *run = context;

	if (run->terms->escalates) {
		size_t kept = len < TAIL_BYTES ? len : TAIL_BYTES;

		buf_add(&run->tail, data + len - kept, kept);
		if (run->tail.len > 2 * TAIL_BYTES)
			buf_drop_front(&run->tail, run->tail.len - 2 * TAIL_BYTES);
	}
	run->job->output(run->job->context, stream, data, len, run->deadline_ms);
}

static const struct buf *sudo_password(const struct run *run)
{
	const struct buf *secrets = run->job->credentials[run->terms->route_len - 1].secrets;

	if (!run->terms->escalates)
		return NULL;
	if (secrets[SECRET_SUDO_PASSWORD].len)
		return &secrets[SECRET_SUDO_PASSWORD];
	return secrets[SECRET_PASSWORD].len ? &secrets[SECRET_PASSWORD] : NULL;
}

/* Moves data until the job's channel ends, which gives WAIT_READY, or until the deadline. */
static enum wait_result follow(struct run *run, struct deadline deadline)
{
	struct connection *connection = run->connection;
	enum wait_result waited = WAIT_READY;

	while (waited == WAIT_READY) {
		connection_advance(connection);
		if (connection->claimed->state == CHANNEL_ENDED)
			break;
		waited = run->job->feed ? pump_wait(connection->claimed, run->job->feed, deadline)
		                        : link_wait(connection->link, deadline);
	}
	return waited;
}

/* One will do while shells are used again, and for a connection that may never be. */
static size_t spares_to_keep(const struct run *run)
{
	if (!run->vm->spare_shells)
		return 0;
	return run->was_warm && !run->connection->claimed->forked ? MAX_SPARES : 1;
}

static enum wait_result follow_to_deadline(struct run *run)
{
	struct deadline deadline = {run->deadline_ms, run->job->cancel_fd};

	link_begin(run->connection->link, deadline);

	enum wait_result waited = follow(run, deadline_within(deadline, SPARES_AFTER_MS));

	if (waited != WAIT_TIMED_OUT)
		return waited;
	if (run->was_warm && !run->connection->claimed->forked)
		run->connection->spares_wanted = spares_to_keep(run);
	return follow(run, deadline);
}

static void stop(struct run *run)
{
	struct channel *channel = run->connection->claimed;
	struct deadline grace = {clock_steady_ms() + STOP_ANSWER_MS, -1};

	link_begin(run->connection->link, grace);
	channel_stop_job(channel);
	if (follow(run, grace) != WAIT_TIMED_OUT || !channel->stop_begun)
		return;
	grace.at_ms += STOP_FINISH_MS;
	link_begin(run->connection->link, grace);
	follow(run, grace);
}

static void explain_unstarted(struct run *run)
{
	if (run->terms->dialect == DIALECT_BASH)
		error_set(
			&run->result.error, REASON_FAILED,
			"The command didn't start on %s: bash is missing there, or was killed. Run "
			"`sandboxvm vm test %s` to learn its shell again.",
			run->vm->name, run->vm->name);
	else
		error_set(&run->result.error, REASON_FAILED,
		          "The command didn't start on %s: its shell ended first. Try again.",
		          run->vm->name);
}

/* Only the wrapper's report proves anything. ending is why we stopped waiting for it. */
static void conclude(struct run *run, const char *report, enum wait_result ending)
{
	struct ssh_result *result = &run->result;
	struct strlist words = {0};
	int64_t code;

	strlist_split(&words, report ? report : "", " ");

	const char *verb = words.len ? words.items[0] : "";
	bool unstarted = text_equal(verb, "status");
	bool left = text_equal(verb, "left");
	bool exited = left || text_equal(verb, "exit") || text_equal(verb, "ready");

	if (exited && words.len > 1 && text_to_int(words.items[1], 0, 255, &code)) {
		result->outcome = SSH_EXITED;
		result->left_background = left;
		result->exit_code = (int)code;
		if (words.len > 2)
			snprintf(result->signal, sizeof(result->signal), "%s", words.items[2]);
		if (code)
			sudo_hint(result->hint, sizeof(result->hint), &run->tail, run->vm,
			          run->had_password);
	} else if (ending == WAIT_TIMED_OUT || ending == WAIT_CANCELLED) {
		result->outcome = ending == WAIT_TIMED_OUT ? SSH_TIMED_OUT : SSH_CANCELLED;
		result->may_be_running =
			!unstarted && !text_equal(verb, "stopped") && !text_equal(verb, "missing");
	} else if (text_equal(verb, "missing") && run->terms->tools.len) {
		result->outcome = SSH_TOOLS_MISSING;
		for (size_t i = 0; i < run->terms->tools.len; i++)
			if (strlist_has(&words, run->terms->tools.items[i]))
				strlist_add_once(&result->missing_tools,
				                 run->terms->tools.items[i]);
	} else if (unstarted) {
		explain_unstarted(run);
	} else {
		result->may_be_running = !text_equal(verb, "stopped");
		error_set(
			&result->error, REASON_CONNECTION_LOST,
			"The connection to %s was lost before the command reported its end. It was "
			"not sent again: check on the VM what it did before you repeat it.",
			run->vm->name);
	}
	strlist_free(&words);
}

static void execute(struct run *run)
{
	struct channel *channel = run->connection->claimed;
	const struct buf *password = sudo_password(run);
	int64_t sent_ms = clock_steady_ms();

	run->deadline_ms = sent_ms + (int64_t)run->terms->timeout_seconds * 1000;
	run->had_password = password != NULL;
	channel_send_job(channel, run->terms, password, (struct channel_output){pass_output, run});
	wipe_credentials(run);

	enum wait_result ending = follow_to_deadline(run);

	if (ending == WAIT_TIMED_OUT || ending == WAIT_CANCELLED)
		stop(run);
	run->result.duration_ms = clock_steady_ms() - sent_ms;

	/* A report on one stream alone leaves the other's output in doubt. */
	bool whole = channel->streams[STREAM_OUT].ended && channel->streams[STREAM_ERR].ended;

	conclude(run, whole ? channel->report : NULL, ending);
	run->connection->spares_wanted = spares_to_keep(run);
	connection_release(run->connection);
	if (!whole || run->result.may_be_running || run->connection->link->lost)
		drop_connection(run);
}

static void fetch_host_key(struct run *run)
{
	if (connect_anew(run))
		run->result.outcome = SSH_KEY_FETCHED;
	drop_connection(run);
}

void ssh_run(struct ssh_pool *pool, const struct ssh_job *job)
{
	const struct permit_terms *terms = permit_terms(job->permit);
	struct run run = {
		.pool = pool,
		.job = job,
		.terms = terms,
		.vm = terms->route[terms->route_len - 1],
		.result = {.outcome = SSH_FAILED, .duration_ms = -1},
	};

	run.result.failed_hop = terms->route_len - 1;
	if (terms->script) {
		run.lease = pool_lease(pool, terms, &run.connection);
		if (find_shell(&run) && !is_cancelled(&run))
			execute(&run);
		else
			drop_connection(&run);
		/* Before finished, since the caller's next command should find it there. */
		pool_return(pool, run.lease, run.connection);
	} else {
		fetch_host_key(&run);
	}
	if (run.result.outcome == SSH_FAILED && run.result.duration_ms < 0 && is_cancelled(&run)) {
		run.result.outcome = SSH_CANCELLED;
		run.result.error = (struct error){0};
	}
	wipe_credentials(&run);
	buf_free(&run.tail);
	job->finished(job->context, &run.result);
}
