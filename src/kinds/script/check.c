#include "kinds/script/check.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/script.h"
#include "base/text.h"
#include "core/policy/enter.h"
#include "core/scheduler/queue.h"
#include "kinds/common/state.h"
#include "kinds/script/findings.h"
#include "kinds/script/readings.h"

static const char find_text[] =
#include "remote/script/find.sh.inc"
	;

static const char check_text[] =
#include "remote/script/check.sh.inc"
	;

static const char first_text[] =
#include "remote/script/first.sh.inc"
	;

/* What nobody could read before the approval matches nothing. */
static void add_check(struct buf *check, const json_t *script, size_t index, const json_t *item)
{
	char *number = xasprintf("%zu", index);
	char *expected =
		xasprintf("%s %s", field_text_or(item, "state", "unread"),
	                  field_bool(item, "checkable") ? field_text(item, "sha256") : "-");

	script_add_call(check, script, "check_script", (const char *[]){number, expected, NULL});
	free(expected);
	free(number);
}

void script_check_first(const struct gate_question *question, struct permit_terms *terms)
{
	const json_t *findings = question->order->findings, *script;
	const json_t *found = json_object_get(json_object_get(findings, "found"), question->target);
	struct buf check = {0}, whole = SECRET_BUF;
	size_t i;

	if (!question->approved || !findings_cover(findings, question->target))
		return;
	trailer_draw_mark(terms);
	terms->checks_first = true;
	script_set(&check, "trailer", terms->trailer_mark);
	buf_adds(&check, find_text);
	buf_adds(&check, check_text);
	json_array_foreach (json_object_get(findings, "scripts"), i, script)
		if (script_can_be_found(script) &&
		    field_bool(script, "of_check") == question->order->is_check)
			add_check(&check, script, i, json_array_get(found, i));
	script_call_with(&check, "announce_pass", NULL);
	script_line_set_bytes(&whole, "sv_check", &check);
	script_line_add(&whole, first_text);
	whole.data[whole.len - 1] = ' ';
	buf_adds(&whole, terms->script);
	free_wiped(terms->script);
	terms->script = buf_take(&whole);
	buf_free(&check);
}

static bool waits_in_batch(const struct job *job, const void *batch)
{
	return rollout_batch(job) == batch && job->waiting;
}

static char *explain(const struct job *job, size_t index)
{
	const json_t *findings = job->batch->order->findings;
	const char *vm = job->run->vm;
	const char *what = findings_lack(findings, vm) ? "could not be read before the approval"
	                                               : "has changed since the request was made";

	return xasprintf("The script %s on %s %s.", clip(findings_name(findings, vm, index), 400),
	                 vm, what);
}

void script_check_conclude(struct job *job, const struct buf *trailer)
{
	const json_t *scripts = json_object_get(job->batch->order->findings, "scripts");
	struct run *run = job->run;
	struct error why;
	int64_t index;

	if (!text_to_int(buf_str(trailer), 0, (int64_t)json_array_size(scripts) - 1, &index))
		return;

	char *cause = explain(job, (size_t)index);

	error_set(&why, REASON_VM_CHANGED, "Request %s is void, and nothing ran here. %s %s",
	          run->approval, cause,
	          run->runbook ? "The runbook needs approval again."
	                       : "Run the command again if it is still needed.");
	run->exit_code = -1;
	run->duration_ms = -1;
	job_set_end(job, RUN_BLOCKED, &why);
	readings_void(job_kind_state(job)->readings, run->approval, cause);
	queue_stop_matching(job->scheduler, waits_in_batch, rollout_batch(job), &why);
	free(cause);
}
