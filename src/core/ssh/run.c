/* One job, from finding a connection to its result. */
#include <limits.h>
#include <poll.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "core/ssh/pool.h"
#include "core/ssh/route.h"
#include "core/ssh/ssh.h"
#include "core/ssh/tunnel.h"

enum {
	MAX_LOGINS = 2,
	/* For a message that the helper is waiting for. */
	SEND_MS = 10 * 1000,
};

struct run {
	struct ssh_pool *pool;
	const struct ssh_job *job;
	const struct permit_terms *terms;
	struct vm *vm;
	struct lease *lease;
	struct ssh_connection *connection;
	struct ssh_result *result;

	/* Once the job is sent. */
	struct ssh_progress progress;
	int64_t limit_ms;  /* when it must stop, or was told to */
	bool awaits_input; /* the helper asks for no more until it is told that there is some */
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
	ssh_connection_free(run->connection);
	run->connection = NULL;
}

static bool connect_anew(struct run *run)
{
	struct route_request request = {
		.route = run->terms->route,
		.route_len = run->terms->route_len,
		.credentials = run->job->credentials,
		.host_key_only = !terms_log_in(run->terms),
		.cancel_fd = run->job->cancel_fd,
	};
	struct route_report report;

	run->connection = route_connect(&request, &report);
	/* At the limit on processes or descriptors, idle connections give way. */
	while (!run->connection && report.error.reason == REASON_BUSY &&
	       pool_end_one_idle(run->pool))
		run->connection = route_connect(&request, &report);
	note_host_key(run->result, &report.host_key);
	run->result->failed_hop = report.hop;
	if (!run->connection)
		run->result->error = report.error;
	return run->connection != NULL;
}

static bool claim(struct run *run, struct error *err)
{
	struct ssh_request request = {
		.type = SSH_CLAIM, .vm = run->vm, .dialect = run->terms->dialect};

	if (ssh_connection_find_shell(run->connection, &request, run->job->cancel_fd, err))
		return true;
	drop_connection(run);
	return false;
}

static bool drop_if_old(struct run *run)
{
	if (ssh_connection_login_age_ms(run->connection) < MAX_LOGIN_AGE_MS)
		return false;
	drop_connection(run);
	return true;
}

static bool claim_pooled(struct run *run)
{
	struct error replaceable;

	if (!run->connection)
		return false;
	if (!helper_is_usable(&run->connection->helper)) {
		drop_connection(run);
		return false;
	}
	/* Waiting for the shell takes time, so the age is checked on both sides of it. */
	if (drop_if_old(run))
		return false;
	if (!claim(run, &replaceable))
		return false;
	if (drop_if_old(run))
		return false;
	note_host_key(run->result, &run->connection->host_key);

	bool wants_guard = run->terms->guarded || run->connection->had_guarded_job;

	if (!run->connection->renewed &&
	    ssh_connection_login_age_ms(run->connection) >= RENEW_LOGIN_AFTER_MS)
		run->connection->renewed = pool_renew(run->pool, run->lease, run->job, wants_guard);
	return true;
}

/* No helper has the script yet, so a connection that fails here can be replaced. */
static bool find_shell(struct run *run)
{
	if (claim_pooled(run))
		return true;
	for (int i = 0; i < MAX_LOGINS; i++) {
		if (is_cancelled(run))
			return false;
		if (!connect_anew(run))
			return false;
		if (!claim(run, &run->result->error))
			return false;
		if (!drop_if_old(run))
			return true;
	}
	dial_failure(&run->result->error, run->vm,
	             "a minute passed between logging in and getting a shell, so the "
	             "command was not sent. Check the load of the VM and its jump hosts.");
	return false;
}

/* Releases the message's fields. No cancel applies, since half a message would end the helper. */
static enum wait_result tell_with_fd(struct run *run, struct message message, int fd)
{
	enum wait_result sent = message_send_fd(&run->connection->helper.socket, &message, fd,
	                                        deadline_within(NO_DEADLINE, SEND_MS));

	json_decref(message.fields);
	return sent;
}

static enum wait_result tell(struct run *run, struct message message)
{
	return tell_with_fd(run, message, -1);
}

static enum wait_result send_input(struct run *run)
{
	struct feed *feed = run->job->feed;
	struct buf data = SECRET_BUF;
	struct ssh_input input = feed_take(feed, &data);
	enum wait_result sent = tell(
		run, (struct message){SSH_INPUT, ssh_input_write(&input), data.data, data.len});

	feed_note_taken(feed, &data);
	buf_free(&data);
	run->awaits_input = input.news == NEWS_NOTHING;
	return sent;
}

static void pass_output(const struct run *run, const struct message *message)
{
	unsigned type = message->type;
	bool is_error = type == SSH_LIVE_ERR || type == SSH_STORED_ERR || type == SSH_FURTHER_ERR;
	enum output_form form = OUTPUT_STORED;

	if (type == SSH_LIVE_OUT || type == SSH_LIVE_ERR)
		form = OUTPUT_LIVE;
	else if (type == SSH_FURTHER_OUT || type == SSH_FURTHER_ERR)
		form = OUTPUT_FURTHER;
	else if (type == SSH_TIMED)
		form = OUTPUT_TIMED;
	run->job->output(run->job->context, form, is_error ? STREAM_ERR : STREAM_OUT, message->data,
	                 message->len, run->limit_ms);
}

/* Handles the helper's next message. WAIT_TIMED_OUT if there is none yet. */
static enum wait_result hear(struct run *run)
{
	struct message_socket *socket = &run->connection->helper.socket;
	struct message message;
	enum wait_result heard = message_receive(socket, &message, NO_WAIT);

	if (heard != WAIT_READY)
		return heard;
	if (!ssh_progress_take(&run->progress, &message)) {
		socket->garbled = true;
		return WAIT_LOST;
	}
	if (message.type == SSH_TAKE_INPUT) {
		if (send_input(run) != WAIT_READY)
			return WAIT_LOST;
	} else if (message.type == SSH_CHECKED) {
		run->job->checked(run->job->context);
	} else if (message.type == SSH_RECORD_FULL) {
		run->job->record_is_full(run->job->context);
	} else if (message.type != SSH_STOPPING && message.type != SSH_ENDED) {
		pass_output(run, &message);
	}
	return WAIT_READY;
}

/* Waits for the helper, and tells it of a cancel or of input. If it is gone, hear finds out. */
static void await_news(struct run *run, int64_t most_ms)
{
	const struct ssh_job *job = run->job;
	struct pollfd fds[] = {
		{run->progress.cancelled ? -1 : job->cancel_fd, POLLIN, 0},
		{run->awaits_input ? feed_news_fd(job->feed) : -1, POLLIN, 0},
		{run->connection->helper.socket.fd, POLLIN, 0},
	};

	poll(fds, ARRAY_LEN(fds), most_ms < INT_MAX ? (int)most_ms : INT_MAX);
	if (fds[0].revents) {
		run->progress.cancelled = true;
		run->limit_ms = clock_earlier(run->limit_ms, clock_steady_ms());
		tell(run, (struct message){.type = SSH_CANCEL});
	}
	if (fds[1].revents) {
		run->awaits_input = false;
		tell(run, (struct message){.type = SSH_INPUT_WAITS});
	}
}

static int64_t ms_until_hung(const struct run *run)
{
	int64_t for_stop_ms = STOP_ANSWER_MS + (run->progress.stopping ? STOP_FINISH_MS : 0);

	return run->limit_ms + for_stop_ms + HELPER_GRACE_MS - clock_steady_ms();
}

/* WAIT_READY once the helper has told how the job ended. */
static enum wait_result follow(struct run *run)
{
	for (;;) {
		enum wait_result heard = hear(run);
		int64_t left_ms = ms_until_hung(run);

		if (run->progress.ended)
			return WAIT_READY;
		if (heard == WAIT_LOST)
			return WAIT_LOST;
		if (left_ms <= 0)
			return WAIT_TIMED_OUT;
		await_news(run, heard == WAIT_READY ? 0 : left_ms);
	}
}

static struct buf sudo_password(const struct run *run)
{
	const struct buf *secrets = run->job->credentials[run->terms->route_len - 1].secrets;

	if (!run->terms->escalates)
		return SECRET_BUF;
	if (secrets[SECRET_SUDO_PASSWORD].len)
		return secrets[SECRET_SUDO_PASSWORD];
	return secrets[SECRET_PASSWORD];
}

static struct ssh_terms lend_terms(const struct permit_terms *terms)
{
	bool has_guard = vm_guard(terms->route[terms->route_len - 1], NULL) == GUARD_HOLDS;

	return (struct ssh_terms){
		.script = terms->script,
		.dialect = terms->dialect,
		.input = terms->input,
		.streamed = terms->streamed,
		.resize_script = terms->resize_script,
		.stop_script = terms->stop_script,
		.timeout_seconds = terms->timeout_seconds,
		.escalates = terms->escalates,
		.tools = terms->tools,
		.guarded = terms->guarded,
		.terminal = terms->terminal,
		.pty_type = terms->pty_type,
		.proves_guard = terms->proves_guard || (terms->guarded && !has_guard),
	};
}

static bool send_job(struct run *run, struct ssh_terms terms)
{
	struct ssh_connection *connection = run->connection;
	struct output_plan plan = *run->job->plan;
	struct buf data = SECRET_BUF;

	terms.sudo_password = sudo_password(run);
	/* A terminal's client has its own socket for that. */
	if (terms.pty_type)
		plan.is_live = false;
	connection->had_guarded_job |= terms.guarded;
	if (connection->masks_revision == plan.site_masks->revision)
		plan.site_masks = NULL;
	else
		connection->masks_revision = plan.site_masks->revision;

	json_t *masks = ssh_job_write(&terms, &plan, &data);
	enum wait_result sent =
		tell_with_fd(run, (struct message){SSH_RUN, masks, data.data, data.len},
	                     terms.pty_type ? feed_socket(run->job->feed) : -1);

	buf_free(&data);
	wipe_credentials(run);
	if (sent == WAIT_READY)
		return true;
	return ssh_connection_lose(connection, sent, &run->result->error);
}

static void conclude_without_helper(struct run *run, enum wait_result ending,
                                    struct output_summary *summary)
{
	struct ssh_result *result = run->result;
	struct error cause;

	helper_failed(&run->connection->helper, ending, &cause);
	result->may_be_running = true;
	if (run->progress.cancelled)
		result->outcome = SSH_CANCELLED;
	else
		error_set(
			&result->error, REASON_CONNECTION_LOST,
			"The connection to %s was lost before the command reported its end. %s The "
			"command was not sent again: check on the VM what it did before you repeat "
			"it.",
			run->vm->name, cause.message);
	summary->lost = true;
	for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
		size_t stored = run->progress.stored[stream];

		summary->streams[stream].bytes = (int64_t)stored;
		summary->streams[stream].truncated =
			stored && stored + UTF8_MAX_BYTES > run->job->plan->limits[stream];
	}
}

static void execute(struct run *run, struct output_summary *summary)
{
	struct ssh_terms terms = lend_terms(run->terms);
	struct message_socket *socket = &run->connection->helper.socket;
	int64_t sent_ms = clock_steady_ms();

	if (!send_job(run, terms))
		return;
	run->progress = (struct ssh_progress){.terms = &terms, .plan = run->job->plan};
	run->limit_ms = sent_ms + (int64_t)terms.timeout_seconds * 1000;
	if (terms.pty_type)
		run->limit_ms += TERMINAL_OPEN_MS;
	/* From here on it carries only output, and wiping that would slow it down. */
	socket->in.secret = false;

	enum wait_result ending = follow(run);

	if (ending == WAIT_READY) {
		message_forget(socket);
		*summary = run->progress.end.summary;
		*run->result = run->progress.end.result;
		run->result->failed_hop = run->terms->route_len - 1;
		note_host_key(run->result, &run->connection->host_key);
	} else {
		conclude_without_helper(run, ending, summary);
	}
	run->result->duration_ms = clock_steady_ms() - sent_ms;
}

static void run_script(struct run *run, struct output_summary *summary)
{
	run->lease = pool_lease(run->pool, run->terms, &run->connection);

	bool has_shell = find_shell(run);

	if (has_shell && !is_cancelled(run))
		execute(run, summary);
	if (!run->progress.end.reusable)
		drop_connection(run);
	pool_return(run->pool, run->lease, run->connection);
}

/* Its helper serves nothing else, before or after. */
static void run_tunnel(struct run *run)
{
	if (!connect_anew(run))
		return;
	wipe_credentials(run);
	ssh_tunnel_run(run->connection, run->job, run->result);
	drop_connection(run);
}

static void fetch_host_key(struct run *run)
{
	if (connect_anew(run))
		run->result->outcome = SSH_KEY_FETCHED;
	drop_connection(run);
}

void ssh_run(struct ssh_pool *pool, const struct ssh_job *job, struct ssh_result *result,
             struct output_summary *summary)
{
	const struct permit_terms *terms = permit_terms(job->permit);
	struct run run = {
		.pool = pool,
		.job = job,
		.terms = terms,
		.vm = terms->route[terms->route_len - 1],
		.result = result,
	};

	*result = (struct ssh_result){
		.outcome = SSH_FAILED, .duration_ms = -1, .failed_hop = terms->route_len - 1};
	if (terms->script)
		run_script(&run, summary);
	else if (terms->tunnel.port)
		run_tunnel(&run);
	else
		fetch_host_key(&run);
	if (result->outcome == SSH_FAILED && result->duration_ms < 0 && is_cancelled(&run)) {
		result->outcome = SSH_CANCELLED;
		result->error = (struct error){0};
	}
	wipe_credentials(&run);
}
