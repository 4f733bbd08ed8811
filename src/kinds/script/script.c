#include "kinds/script/script.h"

#include <limits.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/quote.h"
#include "base/script.h"
#include "core/policy/checks.h"
#include "core/policy/verdicts.h"
#include "kinds/box/target.h"
#include "kinds/script/findings.h"
#include "kinds/script/record.h"

enum {
	READING_SECONDS = 30,
	/* Each dialect may have scripts of its own. */
	MOST_PRINTED = 2 * MAX_SCRIPTS * 2 * (MAX_SCRIPT_BYTES + 3 * PATH_MAX),
};

#define SCRIPT_ORDER_FIELDS(X) \
	X(JSON, scripts) \
	X(TEXT, as_command) /* a line that reads the same files, for the site's rules to see */

struct script_order {
	SCRIPT_ORDER_FIELDS(ORDER_MEMBER)
};

ORDER_LAYOUT(script_order, SCRIPT_ORDER_FIELDS);

static const char find_text[] =
#include "remote/script/find.sh.inc"
	;

static const char read_text[] =
#include "remote/script/read.sh.inc"
	;

static void add_name(struct buf *out, const json_t *script)
{
	const char *name = field_text_or(script, "name", "");

	buf_addc(out, ' ');
	if (field_is(script, "place", "home")) {
		buf_adds(out, "~/");
		name += name[0] == '/';
	} else if (name[0] == '-') {
		buf_adds(out, "./");
	}
	shell_quote(out, name);
}

static struct order *script_order(const struct approval *approval)
{
	const json_t *findings = findings_of(approval);
	const char *request = approval->id;
	struct order *order = order_new(&script_kind, READING_SECONDS);
	struct script_order *own = order->own;
	struct buf text = {0}, body = {0}, as_command = {0};
	const json_t *script;
	size_t i;

	own->scripts = json_deep_copy(json_object_get(findings, "scripts"));
	buf_addf(&text, "(the service reads the scripts of %s)", request);
	script_set_int(&body, "most", MAX_SCRIPT_BYTES);
	buf_adds(&body, find_text);
	buf_adds(&body, read_text);
	json_array_foreach (own->scripts, i, script) {
		if (!script_can_be_found(script))
			continue;
		script_add_call(&body, script, "read_script", NULL);
		add_name(&text, script);
		buf_adds(&as_command, "cat");
		add_name(&as_command, script);
		buf_addc(&as_command, '\n');
	}
	order->text = buf_take(&text);
	order->script = buf_take(&body);
	order->justification = xasprintf("Request %s runs this.", request);
	order->read_only = true;
	own->as_command = buf_take(&as_command);
	return order;
}

static bool read_printed(const struct job *job, json_t *items, json_t *texts)
{
	const struct script_order *own = job->batch->order->own;
	const char *at = buf_str(&job->printed);
	const json_t *script;
	size_t i;

	json_array_foreach (own->scripts, i, script) {
		struct found_script found;

		if (!script_can_be_found(script)) {
			json_array_append_new(items, json_null());
			continue;
		}

		bool ok = found_read(&at, MAX_SCRIPT_BYTES, &found);

		if (ok)
			json_array_append_new(items, findings_item(&found, texts));
		found_clear(&found);
		if (!ok)
			return false;
	}
	return !*at;
}

json_t *script_found(const struct job *job, json_t *texts, struct error *why)
{
	const struct run *run = job->run;
	json_t *items = json_array();

	if (run->status == RUN_SUCCEEDED && read_printed(job, items, texts))
		return items;
	json_decref(items);
	error_set(why, REASON_FAILED, "%s",
	          run->message ? run->message
	                       : "The file was being written, or the VM lacks od, tr or head.");
	return NULL;
}

const struct reader script_reader = {
	.key = "scripts",
	.subject = "scripts",
	.repeats_from = READ_ALL_AGAIN,
	.lacks = findings_lack,
	.order = script_order,
	.found = script_found,
	.compare = findings_compare,
};

static void judge(struct order *order, enum dialect dialect UNUSED, const struct judge_site *site,
                  struct judgement *judgement)
{
	const struct script_order *own = order->own;

	order_classify(order, own->as_command, NULL, DIALECT_SH, site, judgement);
	judgement_overrule(judgement, VERDICT_READ_ONLY,
	                   xstrdup("it only reads the scripts that a request would run"));
}

const struct run_kind script_kind = {
	.name = "script",
	.own = &script_order_layout,
	.may_ask = check_may_use,
	.check_target = check_vm_or_box,
	.decide = decide_to_run,
	.judge = judge,
	.complete_terms = box_complete_terms,
	.most_stored = MAX_STORED_STDOUT,
	.digest = script_record,
	.digests_later = true,
	.most_digested = MOST_PRINTED,
};
