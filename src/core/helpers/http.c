#include "core/helpers/http.h"

#include <sys/socket.h>

#include "base/clock.h"
#include "base/io.h"

enum {
	/* The helper keeps the deadline itself. This much later, it is taken to hang. */
	SLACK_MS = 4000,
	MOMENT_MS = 10 * 1000,
	MOST_CA_FILE_BYTES = 16 * 1024 * 1024,
};

static bool lose(struct http *http, enum wait_result result, struct error *err)
{
	helper_failed(&http->helper, result, err);
	if (err->reason != REASON_CANCELLED)
		error_set(err, err->reason, "%s Try again.", err->message);
	http->lost = *err;
	return false;
}

static void hang_up(struct http *http)
{
	shutdown(http->helper.socket.fd, SHUT_WR);
	http->hung_up = true;
}

static struct deadline with_slack(const struct http *http, int64_t slack_ms)
{
	int64_t now = clock_steady_ms(), due = http->deadline.at_ms;

	return (struct deadline){(due > now ? due : now) + slack_ms, http->deadline.cancel_fd};
}

/* After a cancel the helper is still heard, since it may have done something. */
static enum wait_result receive(struct http *http, int64_t slack_ms, struct message *message)
{
	struct deadline deadline = with_slack(http, slack_ms);
	enum wait_result result = message_receive(&http->helper.socket, message, deadline);

	if (result != WAIT_CANCELLED)
		return result;
	hang_up(http);
	result = message_receive(&http->helper.socket, message,
	                         deadline_within(NO_DEADLINE, slack_ms));
	return result == WAIT_TIMED_OUT ? WAIT_CANCELLED : result;
}

static bool hear(struct http *http, const struct http_job *job, int64_t slack_ms,
                 struct http_answer *answer, struct error *err)
{
	struct message message;
	enum wait_result result = receive(http, slack_ms, &message);

	if (result != WAIT_READY || !http_answer_read(job, &message, answer)) {
		*answer = (struct http_answer){0};
		return lose(http, result, err);
	}
	if (answer->error.reason)
		return failure(err, answer->error.reason, "%s", answer->error.message);
	return true;
}

bool http_ask(struct http *http, const struct http_job *job, struct http_answer *answer,
              struct error *err)
{
	struct http_job timed = *job;

	*answer = (struct http_answer){0};
	if (http->lost.reason)
		return failure(err, http->lost.reason, "%s", http->lost.message);
	/* A job that waits for its sign-in must hear of it, to hand over what it has found. */
	if (http->hung_up || (job->type != HTTP_SIGN_IN && deadline_cancelled(http->deadline)))
		return failure(err, REASON_CANCELLED, "Cancelled.");
	timed.deadline_ms = http->deadline.at_ms;

	struct message request = http_job_message(&timed);
	struct deadline deadline = with_slack(http, SLACK_MS);
	enum wait_result sent = message_send(&http->helper.socket, &request, deadline);

	json_decref(request.fields);
	if (sent != WAIT_READY)
		return lose(http, sent, err);
	return hear(http, job, SLACK_MS + (job->forge.app_id ? TOKEN_GRACE_MS : 0), answer, err);
}

bool http_start(struct http *http, const struct http_server *server, struct error *err)
{
	struct deadline deadline = with_slack(http, SLACK_MS);
	struct buf certificates = {0};
	struct http_answer answer;
	bool ok = false;

	if (server->ca_file &&
	    !read_file(server->ca_file, MOST_CA_FILE_BYTES, &certificates, err)) {
		error_set(err, REASON_CONNECT_FAILED,
		          "The certificate file that sandboxvm.conf names is of no use. %s",
		          err->message);
		goto out;
	}
	if (!helper_start(&http->helper, HELPER_HTTP, MOST_HTTP_ANSWER_BYTES, deadline, err)) {
		if (err->reason == REASON_FAILED)
			error_set(err, err->reason, "%s Try again.", err->message);
		goto out;
	}

	struct http_job job = {
		.type = HTTP_PREPARE,
		.server = {server->url, server->proxy, server->ca_file != NULL},
		.data = certificates.data,
		.len = certificates.len,
	};

	ok = http_ask(http, &job, &answer, err);
out:
	buf_free(&certificates);
	return ok;
}

bool http_finish(struct http *http, struct error *err)
{
	struct http_answer answer;

	if (http->lost.reason)
		return failure(err, http->lost.reason, "%s", http->lost.message);
	hang_up(http);
	http->deadline = deadline_within(NO_DEADLINE, TOKEN_GRACE_MS);
	return hear(http, &(struct http_job){.type = HTTP_FORGE}, SLACK_MS, &answer, err);
}

void http_stop(struct http *http)
{
	helper_stop(&http->helper);
}

bool http_once(const struct http_server *server, const struct http_job *job,
               struct deadline deadline, struct buf *out, struct error *err)
{
	struct http http = {.deadline = deadline};
	struct http_answer answer;
	bool ok = http_start(&http, server, err);

	if (ok)
		ok = http_ask(&http, job, &answer, err);
	if (ok && out && answer.text)
		buf_adds(out, answer.text);
	else if (ok && out)
		buf_add(out, answer.data, answer.len);
	http_stop(&http);
	return ok;
}

bool http_without_server(const struct http_job *job, struct buf *out, struct error *err)
{
	return http_once(&(struct http_server){0}, job, deadline_within(NO_DEADLINE, MOMENT_MS),
	                 out, err);
}
