#include "kinds/workspace/host_requests.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"
#include "core/approvals/approvals.h"
#include "core/approvals/submit.h"
#include "core/policy/checks.h"
#include "core/policy/enter.h"
#include "engines/replies.h"
#include "kinds/box/describe.h"
#include "kinds/box/egress/network.h"
#include "kinds/common/state.h"
#include "kinds/workspace/hosts.h"
#include "kinds/workspace/workspace.h"

enum {
	MOST_TOLD = 5,    /* denials in one run's message */
	MOST_PENDING = 5, /* requests of one workspace */
	MOST_ASKED = 100, /* hosts, in a workspace's life */
	MOST_QUOTED_BYTES = 300,
};

/* One command's denials, while they are turned into requests and words. */
struct report {
	struct sandboxes *sandboxes;
	struct box *box;
	const struct job *job;
	const char *host; /* the one in hand */
	struct buf message;
	bool waits; /* for a decision */
};

#define HOST_ORDER_FIELDS(X) X(JSON, terms) /* {host} */

struct host_order {
	HOST_ORDER_FIELDS(ORDER_MEMBER)
};

ORDER_LAYOUT(host_order, HOST_ORDER_FIELDS);

void host_requests_watch(const struct box *box, struct permit_terms *terms)
{
	struct buf script = SECRET_BUF;

	trailer_draw_mark(terms);
	group_engine(box->group)->report_denials(&script, terms->trailer_mark);
	buf_adds(&script, terms->script);
	free_wiped(terms->script);
	terms->script = buf_take(&script);
}

static void tell(struct report *report, const char *format, ...) PRINTF_LIKE(2, 3);

static void tell(struct report *report, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	char *sentence = xvasprintf(format, args);

	va_end(args);
	buf_addf(&report->message, "%s%s", report->message.len ? " " : "", sentence);
	free(sentence);
}

/* For each host that the workspace has asked for, its latest {request, run}. */
static json_t *asked_hosts(struct box *box)
{
	if (!json_object_get(box->options, "asked_hosts"))
		json_object_set_new(box->options, "asked_hosts", json_object());
	return json_object_get(box->options, "asked_hosts");
}

static void tell_of_request(struct report *report, const char *id, int64_t run_id)
{
	tell(report,
	     "The workspace may not reach %s yet: request %s (run_id %" PRId64 ") asks for it.",
	     report->host, id, run_id);
	report->waits = true;
}

/* Returns whether an earlier request for the host still stands, as pending or as denied. */
static bool tell_of_earlier(struct report *report)
{
	const json_t *asked = json_object_get(asked_hosts(report->box), report->host);
	struct error gone;

	if (!asked)
		return false;

	struct approval *approval =
		approvals_get(report->sandboxes->approvals, field_text(asked, "request"), &gone);
	bool pending = approval && approval->state == APPROVAL_PENDING;
	bool denied = approval && approval->state == APPROVAL_DENIED;

	if (pending)
		tell_of_request(report, approval->id, field_int(asked, "run", 0));
	if (denied)
		tell(report,
		     "The workspace may not reach %s: a person denied request %s. Do without it.",
		     report->host, approval->id);
	approval_free(approval);
	return pending || denied;
}

/* Half of the account's pending requests stay free for commands and pull requests. */
static bool has_room(const struct report *report, struct error *err)
{
	const json_t *asked = asked_hosts(report->box);
	const struct run *run = report->job->run;
	int64_t most =
		(config_int(report->sandboxes->config, SETTING_USER_PENDING_REQUESTS) + 1) / 2;
	int64_t of_account = 0, of_workspace = 0;

	for (size_t i = 0; i < report->sandboxes->approvals->open_count; i++) {
		const struct approval *open = report->sandboxes->approvals->open[i];

		if (!text_equal(open->kind, host_request_kind.name))
			continue;
		of_account += text_equal(open->requested_by, run->user);
		of_workspace += field_is(json_array_get(open->targets, 0), "name", run->vm);
	}
	if (of_workspace >= MOST_PENDING || of_account >= most)
		return failure(
			err, REASON_BUSY,
			"Too many requests for hosts are pending. Try again after a decision.");
	if (json_object_size(asked) >= MOST_ASKED && !json_object_get(asked, report->host))
		return failure(
			err, REASON_QUOTA_EXCEEDED,
			"It has asked for %d hosts, so only an administrator can allow more.",
			MOST_ASKED);
	return true;
}

static void tell_of_no_request(struct report *report, const char *why)
{
	tell(report, "The workspace may not reach %s, and no request was made. %s", report->host,
	     why);
}

static void on_recorded(void *argument, const struct submission *submission,
                        const struct approval *approval)
{
	struct report *report = argument;
	const struct run *held = submission->jobs[0]->run;
	struct error ignored; /* a pending request is found as its own twin */

	if (!approval) {
		tell_of_no_request(report, held->message ? held->message : "");
		return;
	}
	json_object_set_new(
		asked_hosts(report->box), report->host,
		json_pack("{ss sI}", "request", approval->id, "run", (json_int_t)held->id));
	box_save(report->sandboxes, report->box, NULL, &ignored);
	tell_of_request(report, approval->id, held->id);
}

static struct order *order_for(const struct report *report)
{
	const struct run *run = report->job->run;
	struct order *order = order_new(&host_request_kind, TASK_SECONDS);
	struct host_order *asked = order->own;
	bool fits = strlen(run->command) <= MOST_QUOTED_BYTES;

	order->text = xasprintf("let the workspace reach %s", report->host);
	asked->terms = json_pack("{ss}", "host", report->host);
	order->justification = xasprintf("It was denied during run %" PRId64 "%s%s", run->id,
	                                 fits ? ": " : ".", fits ? run->command : "");
	return order;
}

static void ask(struct report *report)
{
	struct error err;

	if (tell_of_earlier(report))
		return;
	if (!has_room(report, &err)) {
		tell_of_no_request(report, err.message);
		return;
	}
	if (!submit_one(report->sandboxes->approvals, &report->job->batch->actor, order_for(report),
	                report->job->run->vm, on_recorded, report, &err))
		tell_of_no_request(report, err.message);
}

/* The name comes from the workspace's own traffic, so nothing but a plain one is repeated. */
static bool is_plain_host(const char *host)
{
	struct error not_a_name;

	if (!host || strpbrk(host, "*:"))
		return false;

	char *rule = egress_rule_parse(host, &not_a_name);
	bool plain = text_equal(rule, host);

	free(rule);
	return plain;
}

static void take_denial(struct report *report, const struct egress_policy *policy,
                        const json_t *denial)
{
	const char *host = report->host = field_text(denial, "host");
	int port = (int)field_int(denial, "port", 0);

	if (!is_plain_host(host))
		tell(report, "A connection was denied: a workspace gets only HTTPS, by host name.");
	else if (field_is(denial, "reason", "blocked"))
		tell(report, "An administrator has blocked %s. Do without it.", host);
	else if (field_is(denial, "reason", "private_address"))
		tell(report, "%s has a private address, which no workspace reaches.", host);
	else if (field_is(denial, "reason", "unresolved"))
		tell(report, "The VM's name servers don't know %s.", host);
	else if (port != EGRESS_HTTPS_PORT || !field_is(denial, "reason", "not_allowed"))
		tell(report, "Port %d of %s was denied: use HTTPS on port 443.", port, host);
	else if (!egress_policy_admits(policy, host, port))
		ask(report);
}

static bool may_be_new_request(const struct report *report, const json_t *denial)
{
	const json_t *asked = json_object_get(report->box->options, "asked_hosts");

	return field_is(denial, "reason", "not_allowed") &&
	       !json_object_get(asked, field_text_or(denial, "host", ""));
}

/* Takes over denials. Otherwise those that come with every try could crowd out a new host. */
static json_t *put_new_first(const struct report *report, json_t *denials)
{
	json_t *first = json_array(), *rest = json_array(), *denial;
	size_t i;

	json_array_foreach (denials, i, denial)
		json_array_append(may_be_new_request(report, denial) ? first : rest, denial);
	json_array_extend(first, rest);
	json_decref(rest);
	json_decref(denials);
	return first;
}

static void take_denials(struct report *report, const char *trailer)
{
	struct egress_policy policy = network_box_policy(report->box);
	json_t *denials = put_new_first(report, reply_denials(trailer, &policy, clock_wall_ms()));
	size_t count = json_array_size(denials);

	for (size_t i = 0; i < count && i < MOST_TOLD; i++)
		take_denial(report, &policy, json_array_get(denials, i));
	if (count > MOST_TOLD)
		tell(report, "More connections were denied, and not asked for.");
	if (report->waits)
		tell(report,
		     "Tell the person you are working for, call vm_wait with that run_id for "
		     "the decision, and then run the command again.");
	json_decref(denials);
	egress_policy_free(&policy);
}

void host_requests_take_trailer(struct job *job, const struct buf *trailer)
{
	struct sandboxes *sandboxes = job_kind_state(job)->sandboxes;
	struct report report = {.sandboxes = sandboxes,
	                        .box = record_with_id(&sandboxes->boxes, job->box_target_id),
	                        .job = job};

	if (!report.box)
		return;

	char *obstacle = network_obstacle(report.box->group, true);

	if (job->run->message)
		tell(&report, "%s", job->run->message);
	if (obstacle && job->run->exit_code > 0)
		tell(&report, "%s", obstacle);
	if (trailer->len)
		take_denials(&report, trailer->data);
	if (report.message.len)
		replace_string(&job->run->message, report.message.data);
	buf_free(&report.message);
	free(obstacle);
}

static const char *host_of(const struct job *job)
{
	const struct host_order *asked = job->batch->order->own;

	return field_text(asked->terms, "host");
}

static bool allow(struct job *job, struct error *why)
{
	struct sandboxes *sandboxes = job_kind_state(job)->sandboxes;
	struct box *box = box_named(sandboxes, job->run->vm + strlen(BOX_PREFIX));

	return hosts_approve(sandboxes, box, host_of(job), why);
}

/* The workspace takes the host before its next command, so the VM is not asked. */
static void perform(const struct job *job UNUSED, struct local_work *work UNUSED)
{
}

static void digest(struct job *job, const struct buf *printed UNUSED)
{
	buf_addf(&job->run->output[STREAM_OUT],
	         "The workspace may now reach %s. Run the command again.\n", host_of(job));
}

const struct run_kind host_request_kind = {
	.name = "network",
	.own = &host_order_layout,
	.may_ask = check_owns_workspace,
	.check_target = check_vm_or_box,
	.decide = workspace_decide_release,
	.fixed = {VERDICT_DESTRUCTIVE, "the agent could send that host anything that it knows"},
	.waits = true,
	.perform = perform,
	.most_stored = MAX_STORED_STDOUT,
	.prepare = allow,
	.digest = digest,
};
