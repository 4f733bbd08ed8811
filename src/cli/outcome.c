#include "cli/outcome.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "client/ending.h"

/* Linux's numbers, which are also what a shell on the VM would have added to 128. */
static int signal_number(const char *name)
{
	static const char *const names[] = {
		NULL,     "HUP",  "INT",    "QUIT", "ILL",   "TRAP", "ABRT", "BUS",
		"FPE",    "KILL", "USR1",   "SEGV", "USR2",  "PIPE", "ALRM", "TERM",
		"STKFLT", "CHLD", "CONT",   "STOP", "TSTP",  "TTIN", "TTOU", "URG",
		"XCPU",   "XFSZ", "VTALRM", "PROF", "WINCH", "IO",   "PWR",  "SYS",
	};

	if (name && text_starts_with(name, "SIG"))
		name += 3;
	return text_index(name, names, ARRAY_LEN(names));
}

int outcome_exit_code(const json_t *run, bool remote, int own_failure)
{
	enum reason reason = reason_from_name(field_text(run, "reason"));
	int code = reason ? (int)reason_exit_code(reason) : EXIT_FAILED;
	int reported = (int)field_int(run, "exit_code", 0);
	int killer = signal_number(field_text(run, "signal"));

	if (field_is(run, "status", "succeeded"))
		return EXIT_DONE;
	if (field_is(run, "status", "timeout"))
		return EXIT_TIMEOUT;
	if (remote && reported)
		return reported > 0 && reported < EXIT_SSH ? reported : EXIT_SSH;
	if (remote && killer > 0 && reason != REASON_CANCELLED && code == EXIT_FAILED)
		return 128 + killer;
	return own_failure && (code == EXIT_FAILED || code == EXIT_USAGE) ? own_failure : code;
}

static char *prefix_of(const char *label)
{
	return label ? xasprintf("%s: ", label) : xstrdup("");
}

void outcome_explain(const json_t *run, const char *label)
{
	const char *message = field_text(run, "message"), *reason = field_text(run, "reason");
	bool speaks_for_itself = field_given(run, "exit_code") && !field_given(run, "signal") &&
	                         (!reason || text_equal(reason, "failed"));
	char *prefix = prefix_of(label);
	char *explanation = format_text(format_explanation, run, NULL);

	if (*explanation && (!speaks_for_itself || !field_int(run, "stderr_bytes", 0)))
		complain("%s%s", label && message && strstr(message, label) ? "" : prefix,
		         explanation);
	else if (!speaks_for_itself && !field_is(run, "status", "succeeded"))
		complain("%sThe run ended as %s. See `sandboxvm runs show %lld`.", prefix,
		         reason ? reason : field_text_or(run, "status", "failed"),
		         (long long)field_int(run, "id", 0));
	if (field_bool(run, "may_be_running") && !(message && strstr(message, "still")))
		warning("%s%s", prefix, remark_words(TOPIC_MAY_BE_RUNNING, FOR_CLI, run));
	free(explanation);
	free(prefix);
}

void outcome_explain_unstarted(struct client *client, const json_t *run)
{
	const char *id = field_text(run, "approval");
	struct error ignored;

	if (!run_left_approval_unused(run))
		return;

	json_t *approval = client_call(client, "approvals.get", json_pack("{ss*}", "id", id), NULL,
	                               NULL, &ignored);

	if (field_bool(approval, "can_retry"))
		notice("To ask again for all that never started: sandboxvm approvals retry %s", id);
	json_decref(approval);
}

void outcome_explain_gaps(const json_t *run, const char *label)
{
	static const enum topic gaps[] = {TOPIC_STDOUT_CUT, TOPIC_STDERR_CUT, TOPIC_REDACTED};
	char *prefix = prefix_of(label);

	for (size_t i = 0; i < ARRAY_LEN(gaps); i++) {
		char *text = remark_text(gaps[i], FOR_CLI, run);

		if (*text)
			notice("%s%s", prefix, text);
		free(text);
	}
	free(prefix);
}

void outcome_remark(const json_t *run, enum topic topic)
{
	notice_about(run, remark_words(topic, FOR_CLI, run));
}
