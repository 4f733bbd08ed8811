#include "kinds/ingress/ingress_conn.h"

#include <stdlib.h>
#include <string.h>

#include "base/script.h"
#include "kinds/ingress/kind.h"

static const char relay_text[] =
#include "remote/box/relay.sh.inc"
	;

/* It lives as long as its run, which may outlast the visitor. */
struct ingress_conn {
	TAILQ_ENTRY(ingress_conn) link;
	struct ingress *ingress;
	struct exposure *exposure; /* NULL once the visitor is gone */
	int64_t id;
	struct job *job;
	struct feed *feed;
	struct event *room_made, *parting;
	size_t room;        /* what the helper may still send */
	size_t unconfirmed; /* what the visitor may not have taken yet */
};

static void send_hang_up(struct ingress *ingress, int64_t id)
{
	struct message message = ingress_about(id, INGRESS_HANG_UP);

	ingress_helper_tell(ingress, &message);
}

static void send_end(struct ingress *ingress, int64_t id, enum ingress_status status,
                     const char *text)
{
	struct message message = ingress_about(id, INGRESS_END);

	set_int(message.fields, INGRESS_STATUS, status);
	message.data = text;
	message.len = strlen(text);
	ingress_helper_tell(ingress, &message);
}

static void conn_free(struct ingress_conn *conn)
{
	event_free(conn->room_made);
	event_free(conn->parting);
	feed_release(conn->feed);
	free(conn);
}

static void forget_visitor(struct ingress_conn *conn)
{
	conn->exposure = NULL;
	event_del(conn->room_made);
	job_pause(conn->job, false);
}

static void let_run_end(struct ingress_conn *conn)
{
	forget_visitor(conn);
	feed_end(conn->feed);
	evtimer_add(conn->parting, &(struct timeval){.tv_sec = INGRESS_PARTING_SECONDS});
}

static void on_parting_over(UNUSED int fd, UNUSED short what, void *context)
{
	struct ingress_conn *conn = context;
	struct error why;

	error_set(&why, REASON_CANCELLED,
	          "The visitor left, and the connection inside did not end.");
	job_stop(conn->job, &why);
}

/* Lets the helper send as much as the feed has room for. */
static void grant_room(struct ingress_conn *conn)
{
	size_t room = feed_room(conn->feed);

	if (room <= conn->room)
		return;

	struct message message = ingress_about(conn->id, INGRESS_ROOM);

	set_int(message.fields, INGRESS_BYTES, (int64_t)(room - conn->room));
	conn->room = room;
	ingress_helper_tell(conn->ingress, &message);
}

static void on_room_made(UNUSED int fd, UNUSED short what, void *conn)
{
	grant_room(conn);
}

static void on_run_output(struct job *job, enum stream stream, const char *data, size_t len)
{
	struct ingress_conn *conn = job->context;

	if (stream != STREAM_OUT || !conn->exposure)
		return;

	struct message message = ingress_about(conn->id, INGRESS_DATA);

	message.data = data;
	message.len = len;
	ingress_helper_tell(conn->ingress, &message);
	conn->unconfirmed += len;
	if (conn->unconfirmed > INGRESS_HIGH_WATER)
		job_pause(job, true);
}

/* A visitor need not be a user, so the record has the details. */
static void send_no_answer(const struct ingress_conn *conn, const struct run *run)
{
	struct buf text = {0};

	buf_addf(&text, "The sandbox gave no answer on port %d. Check that its server is running.",
	         conn->exposure->port);
	if (run->id)
		buf_addf(&text, " `sandboxvm runs show %lld` has the details.", (long long)run->id);
	send_end(conn->ingress, conn->id, INGRESS_BAD_GATEWAY, text.data);
	buf_free(&text);
}

static void on_run_over(struct job *job, UNUSED const struct ssh_result *result)
{
	struct ingress_conn *conn = job->context;

	if (conn->exposure && !job->run->output_bytes[STREAM_OUT])
		send_no_answer(conn, job->run);
	else if (conn->exposure)
		send_end(conn->ingress, conn->id, INGRESS_NO_RESPONSE, "");
	TAILQ_REMOVE(&conn->ingress->conns, conn, link);
	conn_free(conn);
}

static void attach(struct ingress_conn *conn, struct job *job)
{
	conn->job = job;
	TAILQ_INSERT_TAIL(&conn->ingress->conns, conn, link);
	job->feed = feed_hold(conn->feed);
	job->live = on_run_output;
	job->over = on_run_over;
	job->context = conn;
	job_tap(job, true);
	event_add(conn->room_made, NULL);
	grant_room(conn);
}

static struct order *relay_order(const struct exposure *exposure, const char *peer)
{
	struct order *order =
		order_new(&ingress_kind,
	                  (int)config_int(exposure->ingress->config, SETTING_COMMAND_TIMEOUT_MAX));
	struct buf script = {0};

	script_set_int(&script, "port", exposure->port);
	buf_adds(&script, relay_text);
	order->text = xasprintf("ingress to port %d from %s", exposure->port, peer);
	order->script = buf_take(&script);
	order->streamed = true;
	return order;
}

static bool submit_run(struct ingress_conn *conn, const char *peer, struct error *err)
{
	struct exposure *exposure = conn->exposure;
	struct submission submission = submission_new(conn->ingress->scheduler, &exposure->actor,
	                                              relay_order(exposure, peer));
	char *target = xasprintf(BOX_PREFIX "%s", exposure->box->name);
	struct job *job = submission_add(&submission, target);

	free(target);
	if (!ingress_record_visit(exposure, peer, &job->unrecorded, err))
		goto discard;
	if (!submission_save(&submission, err))
		goto discard;
	attach(conn, submission.jobs[0]);
	submission_release(&submission);
	return true;
discard:
	submission_discard(&submission);
	return false;
}

/* A sandbox may hold only as many connections as are left for the others. */
static bool has_room(const struct exposure *exposure)
{
	const struct ingress *ingress = exposure->ingress;
	int64_t left = config_int(ingress->config, SETTING_INGRESS_CONNECTIONS), held = 0;
	const struct ingress_conn *conn;

	TAILQ_FOREACH (conn, &ingress->conns, link) {
		left--;
		held += conn->job->box_target_id == exposure->box->id;
	}
	return held < left;
}

static bool start_run(struct exposure *exposure, const struct ingress_report *report,
                      struct error *err)
{
	struct ingress *ingress = exposure->ingress;

	if (!has_room(exposure))
		return failure(err, REASON_BUSY,
		               "This sandbox has its share of connections open "
		               "(max_ingress_connections). Try again shortly.");

	struct feed *feed = feed_new(err);

	if (!feed)
		return false;

	struct ingress_conn *conn = xmalloc(sizeof(*conn));

	*conn = (struct ingress_conn){
		.ingress = ingress,
		.exposure = exposure,
		.id = report->conn,
		.feed = feed,
		.room_made = event_new(ingress->base, feed_room_fd(feed), EV_READ | EV_PERSIST,
	                               on_room_made, conn),
		.parting = evtimer_new(ingress->base, on_parting_over, conn),
	};
	if (submit_run(conn, report->peer, err))
		return true;
	conn_free(conn);
	return false;
}

/*
 * Ends the connection unless the request may pass. The helper's own check of the token counts for
 * nothing here. A wrong one is no fault of the helper's if the port was just exposed anew.
 */
static bool check_request(const struct exposure *exposure, const struct ingress_report *report)
{
	struct error why;

	if (exposure->token_digest && !ingress_token_fits(report->token, exposure->token_digest)) {
		send_hang_up(exposure->ingress, report->conn);
		return false;
	}
	if (ingress_gate_is_open(exposure, &why))
		return true;
	error_set(&why, why.reason,
	          "The gate is closed to this sandbox (%s). Ask whoever exposed it: `sandboxvm box "
	          "exposed` tells them why.",
	          reason_name(why.reason));
	send_end(exposure->ingress, report->conn, INGRESS_UNAVAILABLE, why.message);
	return false;
}

static void take_visitor(struct ingress *ingress, const struct ingress_report *report)
{
	struct exposure *exposure;
	struct error err;

	LIST_FOREACH (exposure, &ingress->exposures, link)
		if (exposure->is_bound && exposure->host_port == report->port)
			break;
	if (!exposure) {
		send_hang_up(ingress, report->conn);
		return;
	}
	if (!check_request(exposure, report))
		return;
	if (!start_run(exposure, report, &err))
		send_end(ingress, report->conn, INGRESS_UNAVAILABLE, err.message);
}

static bool take_about_conn(struct ingress_conn *conn, const struct ingress_report *report)
{
	switch (report->type) {
	case INGRESS_REQUEST:
		/* Each is checked, so that a connection doesn't outlast the right to it. */
		if (!check_request(conn->exposure, report))
			let_run_end(conn);
		return true;
	case INGRESS_DATA:
		if (report->bytes > conn->room)
			return false;
		conn->room -= report->bytes;
		feed_write(conn->feed, report->data, report->bytes);
		return true;
	case INGRESS_WRITTEN:
		if (report->bytes > conn->unconfirmed)
			return false;
		conn->unconfirmed -= report->bytes;
		job_pause(conn->job, conn->unconfirmed > INGRESS_HIGH_WATER);
		return true;
	case INGRESS_GONE:
		let_run_end(conn);
		return true;
	default:
		return false;
	}
}

bool ingress_conns_take(struct ingress *ingress, const struct ingress_report *report)
{
	struct ingress_conn *conn;

	if (report->conn > ingress->helper.last_conn) {
		if (report->type != INGRESS_VISITOR)
			return false;
		ingress->helper.last_conn = report->conn;
		take_visitor(ingress, report);
		return true;
	}
	TAILQ_FOREACH (conn, &ingress->conns, link)
		if (conn->exposure && conn->id == report->conn)
			return take_about_conn(conn, report);
	/* The helper has yet to hear that this one was ended. */
	return report->type != INGRESS_VISITOR;
}

void ingress_conns_close(struct ingress *ingress, const struct exposure *exposure,
                         const struct error *why)
{
	for (struct ingress_conn *conn = TAILQ_FIRST(&ingress->conns), *next; conn; conn = next) {
		next = TAILQ_NEXT(conn, link);
		if (!conn->exposure || (exposure && conn->exposure != exposure))
			continue;
		send_hang_up(ingress, conn->id);
		/* Its input is left open: the run would take the end of that for a normal one. */
		forget_visitor(conn);
		job_stop(conn->job, why);
	}
}
