/*
 * The messages between the service and sandboxvm-judge. A reply has the type of its request. The
 * judge_read functions are for the service: each is false, and leaves nothing to free, unless the
 * reply is a possible answer.
 */
#pragma once

#include "protocol/judgement.h"
#include "protocol/message.h"
#include "protocol/workspace_line.h"

enum {
	/* {line, dialect, and optionally directories, command and justification} and its input -> a
	 * judgement */
	JUDGE_CLASSIFY = MESSAGE_FIRST_OWN,
	JUDGE_MASK,          /* {form, name} and text -> {count} and text */
	JUDGE_FILTER,        /* {line, added, denied} -> a workspace line */
	JUDGE_LIST_PROGRAMS, /* {added, denied} -> {programs} */
	JUDGE_CHECK_RULE,    /* {action, pattern} -> {refusal} */
	JUDGE_CHECK_MASK,    /* {pattern} -> {refusal} */
	/* {plan and the rest of a report_request} and what was printed -> {count, error} and JSON
	 */
	JUDGE_REPORT,
	/* {command, gaps, output, is_cut} and the guard's lines -> {count, report} */
	JUDGE_PREVIEW,
	JUDGE_RUNBOOK, /* {command, params} -> {line, warnings} or {error}: see runbook.h */
	JUDGE_DIFF,    /* {name} and two contents -> see file_diff.h */
};

/* Any request may have these. The judge keeps the first two until it is sent others. */
#define JUDGE_RULES "rules"
#define JUDGE_SITE_MASKS "site_masks"
#define JUDGE_RUN_MASKS "run_masks"

#define JUDGE_LINE "line"
#define JUDGE_DIRECTORIES "directories"
#define JUDGE_DIALECT "dialect"
#define JUDGE_COMMAND "command"
#define JUDGE_JUSTIFICATION "justification"
#define JUDGE_FORM "form"
#define JUDGE_NAME "name"
#define JUDGE_COUNT "count"
#define JUDGE_ADDED "added"
#define JUDGE_DENIED "denied"
#define JUDGE_PROGRAMS "programs"
#define JUDGE_ACTION "action"
#define JUDGE_PATTERN "pattern"
#define JUDGE_NOTE "note"
#define JUDGE_REFUSAL "refusal"
#define JUDGE_ERROR "error"
#define JUDGE_PLAN "plan"
#define JUDGE_SCOPE "scope"
#define JUDGE_RUN "run"
#define JUDGE_OBSERVED_AT "observed_at"
#define JUDGE_SECONDS "seconds"
#define JUDGE_EXIT_CODE "exit_code"
#define JUDGE_TIMED_OUT "timed_out"
#define JUDGE_IS_CUT "is_cut"
#define JUDGE_PARAMS "params"
#define JUDGE_GAPS "gaps"
#define JUDGE_OUTPUT "output"
#define JUDGE_PREVIEW_REPORT "report"

enum mask_form {
	MASK_AS_TEXT,
	MASK_AS_COMMAND, /* a secret ends at shell syntax, so as not to hide the rest */
	MASK_AS_CODE,    /* if that is what a file of the given name holds */
	MASK_AS_FILE,    /* as a read of that file is */
};

/* The texts of an order that go on its record, masked. */
struct summary {
	char *command;
	char *justification; /* or NULL */
	char *why;           /* of the judgement that came with it, or NULL */
	int64_t masked;      /* secrets in the command */
};

void summary_clear(struct summary *summary);

/* Like set_bytes and field_bytes, for a string that need not be UTF-8. NULL is left out. */
void set_exact(json_t *object, const char *key, const char *text);
/* NULL if it is missing or holds a NUL. The caller frees it. */
char *field_exact(const json_t *object, const char *key);

/* The most that masking can make of len bytes. */
size_t most_masked_bytes(size_t len);

/* summary is NULL unless it was asked for. */
json_t *judge_write_judgement(const struct judgement *judgement, const struct summary *summary);
bool judge_read_judgement(const json_t *reply, size_t line_len, struct judgement *judgement,
                          struct summary *summary);

json_t *judge_write_workspace_line(const struct workspace_line *line);
bool judge_read_workspace_line(const json_t *reply, struct workspace_line *line);

/* Appends the reply's data, which answers len bytes, and adds to *count. */
bool judge_read_masked(const struct message *reply, size_t len, struct buf *out, int64_t *count);
/* Appends the report, one line of JSON. failed has no reason unless nothing could be observed. */
bool judge_read_report(const struct message *reply, struct buf *out, int64_t *count,
                       struct error *failed);
/* The report of a preview, or NULL. It adds to *count. */
json_t *judge_read_preview(const json_t *reply, int64_t *count);
