#include "service/script_wait.h"

#include <stdlib.h>

#include "kinds/common/state.h"
#include "kinds/file/diff.h"
#include "kinds/script/readings.h"

struct script_wait {
	struct call *call;                               /* NULL once it has ended */
	void (*proceed)(struct call *call, size_t note); /* NULL: the call gets its reply */
	size_t note;
	char *request;
};

static void on_abort(struct call *call, bool interrupt UNUSED)
{
	struct script_wait *wait = call->data;

	wait->call = NULL;
	call_failf(call, REASON_CANCELLED, "Interrupted while the request's scripts were read.");
}

static void reply_with_diff(struct call *call, const char *request)
{
	struct error unread; /* the caller has its results all the same */
	struct approval *approval = approvals_get(call->service->approvals, request, &unread);
	bool is_pending = approval && approval->state == APPROVAL_PENDING;

	call_reply(call, is_pending ? diff_for_requester(approval) : NULL);
	approval_free(approval);
}

static void end_wait(const struct script_wait *wait)
{
	if (wait->call->service->scheduler->stopping)
		call_failf(wait->call, REASON_SERVICE_UNAVAILABLE,
		           "The service has stopped. A pending request stays pending.");
	else if (wait->proceed)
		wait->proceed(wait->call, wait->note);
	else
		reply_with_diff(wait->call, wait->request);
}

static void on_done(void *argument)
{
	struct script_wait *wait = argument;
	struct call *call = wait->call;

	if (call) {
		call->data = NULL;
		call->on_abort = NULL;
		end_wait(wait);
	}
	free(wait->request);
	free(wait);
}

void call_await_scripts(struct call *call, const char *request, int patience_ms,
                        void (*proceed)(struct call *call, size_t note), size_t note)
{
	struct readings *readings = call->service->kinds->readings;
	struct script_wait *wait = xmalloc(sizeof(*wait));

	*wait = (struct script_wait){call, proceed, note, xstrdup(request)};
	call->data = wait;
	call->on_abort = on_abort;
	call->on_drain = NULL;
	call->on_input = NULL;
	if (readings_are_under_way(readings, request))
		readings_wait(readings, request, patience_ms, on_done, wait);
	else
		on_done(wait);
}

void call_reply_once_read(struct call *call, const char *request)
{
	call_await_scripts(call, request, SCRIPTS_BRIEF_WAIT_MS, NULL, 0);
}
