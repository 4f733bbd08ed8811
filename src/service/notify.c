#include "service/notify.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "core/helpers/http.h"
#include "protocol/directory.h"

enum {
	MAX_UNDER_WAY = 4,
	MAX_WAITING = 256,
	QUOTED_BYTES = 500,
	TIME_LIMIT_SECONDS = 15,
	KEPT_ERROR_BYTES = 200,
};

/* It owns all that its thread reads, and so can outlive the notifier. */
struct delivery {
	TAILQ_ENTRY(delivery) link;
	struct route *route; /* for the main thread; NULL once abandoned */
	char *approval_id, *json, *url;
	struct strlist words;
	int cancel_fd; /* once under way */
	bool delivered;
	struct error err;
};

TAILQ_HEAD(deliveries, delivery);

/* Each has its own queue, so that a dead webhook doesn't hold up the command. */
struct route {
	struct service *service;
	enum setting setting;
	struct deliveries waiting, under_way;
	size_t waiting_count, under_way_count;
	char *problem;
};

struct notifier {
	struct route command, webhook;
};

static void route_init(struct route *route, struct service *service, enum setting setting)
{
	*route = (struct route){.service = service, .setting = setting};
	TAILQ_INIT(&route->waiting);
	TAILQ_INIT(&route->under_way);
}

struct notifier *notifier_new(struct service *service)
{
	struct notifier *notifier = xmalloc(sizeof(*notifier));

	route_init(&notifier->command, service, SETTING_NOTIFY_COMMAND);
	route_init(&notifier->webhook, service, SETTING_NOTIFY_WEBHOOK);
	return notifier;
}

static void delivery_free(struct delivery *delivery)
{
	free(delivery->approval_id);
	free(delivery->json);
	free(delivery->url);
	strlist_free(&delivery->words);
	free(delivery);
}

static void note_failure(struct route *route, const char *approval_id, const char *cause)
{
	struct time_text now = time_format(clock_wall_ms());
	/* A helper's failure comes as whole sentences. */
	const char *stop = text_matches("*.", cause, false) ? "" : ".";

	log_line("%s failed for request %s: %s%s", setting_name(route->setting), approval_id, cause,
	         stop);
	free(route->problem);
	route->problem =
		xasprintf("%s failed for request %s at %s: %s%s", setting_name(route->setting),
	                  approval_id, now.text, cause, stop);
}

static bool run_command(struct delivery *delivery, struct deadline deadline, struct error *err)
{
	struct buf said = {0};
	/* One byte more shows whether the last character is whole. */
	struct process_run run = {.words = delivery->words.items,
	                          .input = delivery->json,
	                          .stream = STDERR_FILENO,
	                          .said = &said,
	                          .most = KEPT_ERROR_BYTES + 1};
	int cause = process_run(&run, deadline);

	if (cause)
		return failure(err, REASON_FAILED, "%s can't be started: %s", run.words[0],
		               strerror(cause));
	buf_truncate(&said,
	             utf8_prefix(buf_str(&said), strcspn(buf_str(&said), "\n"), KEPT_ERROR_BYTES));
	if (run.killed)
		error_set(err, REASON_TIMEOUT, "it was ended after %d s", TIME_LIMIT_SECONDS);
	else if (WIFSIGNALED(run.status))
		error_set(err, REASON_FAILED, "it died of signal %d", WTERMSIG(run.status));
	else
		error_set(err, REASON_FAILED, "it exited with %d%s%s", WEXITSTATUS(run.status),
		          said.len ? ": " : "", buf_str(&said));
	buf_free(&said);
	return run.status == 0;
}

static bool post_webhook(struct delivery *delivery, struct deadline deadline, struct error *err)
{
	struct http_job job = {
		.type = HTTP_WEBHOOK, .data = delivery->json, .len = strlen(delivery->json)};

	return http_once(&(struct http_server){.url = delivery->url}, &job, deadline, NULL, err);
}

static void deliver(void *argument)
{
	struct delivery *delivery = argument;
	struct deadline deadline = {clock_steady_ms() + TIME_LIMIT_SECONDS * 1000,
	                            delivery->cancel_fd};

	if (delivery->url)
		delivery->delivered = post_webhook(delivery, deadline, &delivery->err);
	else
		delivery->delivered = run_command(delivery, deadline, &delivery->err);
}

static void start_next(struct route *route);

static void on_delivered(void *argument)
{
	struct delivery *delivery = argument;
	struct route *route = delivery->route;

	close(delivery->cancel_fd);
	if (route) {
		TAILQ_REMOVE(&route->under_way, delivery, link);
		route->under_way_count--;
		if (delivery->delivered)
			replace_string(&route->problem, NULL);
		else
			note_failure(route, delivery->approval_id, delivery->err.message);
		start_next(route);
	}
	delivery_free(delivery);
}

static void start_next(struct route *route)
{
	struct delivery *delivery = TAILQ_FIRST(&route->waiting);

	if (!delivery || route->under_way_count == MAX_UNDER_WAY)
		return;
	TAILQ_REMOVE(&route->waiting, delivery, link);
	route->waiting_count--;
	TAILQ_INSERT_TAIL(&route->under_way, delivery, link);
	route->under_way_count++;
	/* Without one, a delivery still ends at its time limit. */
	delivery->cancel_fd = eventfd(0, EFD_CLOEXEC);
	work_start(route->service->work, deliver, on_delivered, delivery);
}

static void add_quoted(struct buf *text, const char *quoted)
{
	size_t len = strlen(quoted), shown = utf8_prefix(quoted, len, QUOTED_BYTES);

	text_escape(text, quoted, shown, 0);
	if (shown < len)
		buf_addf(text, " [and %zu more bytes]", len - shown);
}

static void add_places(struct buf *text, const json_t *request)
{
	struct buf directories = {0};

	directory_describe(&directories, request);
	if (directories.len) {
		buf_adds(text, " in ");
		add_quoted(text, directories.data);
	}
	if (field_given(request, "ticket")) {
		buf_adds(text, " for ");
		add_quoted(text, field_text_or(request, "ticket", ""));
	}
	buf_free(&directories);
}

/* One line for a person, under the name that chat webhooks show. */
static void summarise(struct buf *text, const struct approval *approval, const json_t *request)
{
	struct strlist names = {0};

	field_list(request, "targets", &names);

	char *targets = strlist_join(&names, ", ");

	buf_addf(text, "sandboxvm %s: ", approval->id);
	add_quoted(text, field_text_or(request, "requested_by", ""));
	buf_adds(text, approval->break_glass ? " broke the glass on " : " asks for approval on ");
	add_quoted(text, targets);
	add_places(text, request);
	buf_adds(text, " to run: ");
	add_quoted(text, field_text_or(request, "command", ""));
	if (field_given(request, "check_command")) {
		buf_adds(text, " and then the check: ");
		add_quoted(text, field_text(request, "check_command"));
	}
	free(targets);
	strlist_free(&names);
}

static bool is_asking(const struct approval *approval, const char *user)
{
	return text_equal(user, approval->requested_by) || text_equal(user, approval->on_behalf_of);
}

/* A question is for the requester, and an answer for those who have asked. */
static struct strlist addressees(const struct approval *approval, const char *author)
{
	struct strlist users = {0};
	const json_t *comment;
	size_t i;

	if (!is_asking(approval, author)) {
		strlist_add(&users, approval->on_behalf_of ? approval->on_behalf_of
		                                           : approval->requested_by);
		return users;
	}
	json_array_foreach (approval->comments, i, comment)
		if (!is_asking(approval, field_text(comment, "user")))
			strlist_add_once(&users, field_text(comment, "user"));
	return users;
}

static void summarise_comment(struct buf *text, const struct approval *approval, json_t *request)
{
	const json_t *last =
		json_array_get(approval->comments, json_array_size(approval->comments) - 1);
	const char *author = field_text_or(last, "user", "");
	struct strlist users = addressees(approval, author);
	char *names = strlist_join(&users, ", ");

	set_list(request, "to", &users);
	buf_addf(text, "sandboxvm %s: ", approval->id);
	add_quoted(text, author);
	buf_adds(text, " comments, for ");
	add_quoted(text, users.len ? names : "the approvers");
	buf_adds(text, ": ");
	add_quoted(text, field_text_or(last, "text", ""));
	free(names);
	strlist_free(&users);
}

/* Chat services read <...> as a mention or a disguised link. */
static void escape_markup(struct buf *text)
{
	char *plain = buf_take(text);

	for (const char *c = plain; *c; c++) {
		if (*c == '<')
			buf_adds(text, "&lt;");
		else if (*c == '>')
			buf_adds(text, "&gt;");
		else if (*c == '&')
			buf_adds(text, "&amp;");
		else
			buf_addc(text, *c);
	}
	free(plain);
}

static char *compose(const char *event, const struct approval *approval, bool for_chat)
{
	json_t *request = approval_to_json(approval);
	struct buf text = {0}, json = {0};

	if (text_equal(event, NOTIFY_COMMENT))
		summarise_comment(&text, approval, request);
	else
		summarise(&text, approval, request);
	if (for_chat)
		escape_markup(&text);
	set_text(request, "event", event);
	set_text(request, "text", buf_str(&text));
	json_append(&json, request);
	buf_addc(&json, '\n');
	buf_free(&text);
	json_decref(request);
	return buf_take(&json);
}

static void enqueue(struct route *route, const char *event, const struct approval *approval)
{
	const struct config *config = route->service->config;
	const char *url = config_text(config, route->setting);
	const struct strlist *words = config_list(config, route->setting);

	if (!url && !words->len)
		return;
	if (route->waiting_count == MAX_WAITING) {
		note_failure(route, approval->id, "too many notifications were waiting already");
		return;
	}

	struct delivery *delivery = xcalloc(1, sizeof(*delivery));

	delivery->route = route;
	delivery->approval_id = xstrdup(approval->id);
	delivery->json = compose(event, approval, url != NULL);
	delivery->url = xstrdup(url);
	delivery->words = strlist_copy(words);
	TAILQ_INSERT_TAIL(&route->waiting, delivery, link);
	route->waiting_count++;
	start_next(route);
}

void notifier_send(struct notifier *notifier, const char *event, const struct approval *approval)
{
	enqueue(&notifier->command, event, approval);
	enqueue(&notifier->webhook, event, approval);
}

const char *notifier_problem(const struct notifier *notifier, enum setting route)
{
	return route == SETTING_NOTIFY_COMMAND ? notifier->command.problem
	                                       : notifier->webhook.problem;
}

static void route_abandon(struct route *route)
{
	struct delivery *delivery, *next;

	if (route->waiting_count + route->under_way_count)
		log_line("%s: stopping with %zu notifications unfinished.",
		         setting_name(route->setting),
		         route->waiting_count + route->under_way_count);
	TAILQ_FOREACH (delivery, &route->under_way, link) {
		delivery->route = NULL;
		eventfd_write(delivery->cancel_fd, 1);
	}
	for (delivery = TAILQ_FIRST(&route->waiting); delivery; delivery = next) {
		next = TAILQ_NEXT(delivery, link);
		delivery_free(delivery);
	}
	free(route->problem);
}

void notifier_free(struct notifier *notifier)
{
	if (!notifier)
		return;
	route_abandon(&notifier->command);
	route_abandon(&notifier->webhook);
	free(notifier);
}
