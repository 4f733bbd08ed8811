/*
 * Requests to sandboxvm-judge, which reads command lines, masks texts and makes the catalog's
 * reports. Any thread may call these. They block until a deadline, which is shorter on the main
 * thread, so make requests of any size from a worker. Each is false if the judge failed.
 */
#pragma once

#include "protocol/catalog/plan.h"
#include "protocol/file_diff.h"
#include "protocol/judge_messages.h"
#include "protocol/mask_spec.h"
#include "protocol/runbook.h"

struct classify_request {
	const char *line;
	const struct buf *input;           /* or NULL */
	const struct strlist *directories; /* in which it may start; or NULL */
	enum dialect dialect;
	const struct site_spec *rules;
	/* Optional: to be masked in the same round trip. */
	const struct mask_spec *masks;
	const char *command, *justification;
};

/* summary is filled if the request has masks. */
bool judge_classify(const struct classify_request *request, struct judgement *judgement,
                    struct summary *summary, struct error *err);

struct mask_request {
	const struct mask_spec *site;
	const struct mask_spec *run; /* or NULL */
	enum mask_form form;
	const char *name; /* for MASK_AS_CODE */
	const char *text;
	size_t len;
};

/* Appends the masked text, and adds the number of secrets to *count, if given. */
bool judge_mask(const struct mask_request *request, struct buf *out, int64_t *count,
                struct error *err);
/* The same for a short text, as a command. NULL gives NULL. The caller frees *masked. */
bool judge_mask_line(const struct mask_spec *site, const char *text, char **masked,
                     struct error *err);

bool judge_filter(const char *line, struct program_settings settings, struct workspace_line *out,
                  struct error *err);
/* The programs that the filter admits, sorted; a name may hold * or ?. */
bool judge_list_programs(struct program_settings settings, struct strlist *names,
                         struct error *err);

/* These are also false, with REASON_INVALID, for a pattern that can't be used. */
bool judge_check_rule(enum site_action action, const char *pattern, struct error *err);
bool judge_check_mask(const char *pattern, struct error *err);

/* As template_fill, whose refusals come in err. After a failure there is nothing to clear. */
bool judge_runbook(const struct runbook_form *form, struct runbook_line *line, struct error *err);

struct report_request {
	const struct plan *plan;
	const struct mask_spec *site, *run;
	const char *scope;
	int64_t run_id, observed_at;
	int seconds, exit_code;
	bool timed_out;
	const struct buf *printed;
	bool is_cut; /* more was printed */
};

/* As judge_read_report. */
bool judge_report(const struct report_request *request, struct buf *out, int64_t *count,
                  struct error *failed, struct error *err);

struct preview_request {
	const struct mask_spec *site;
	const char *command;
	const struct buf *printed; /* by the guard */
	const struct buf *output;  /* of the command */
	bool output_is_cut;
	struct strlist gaps; /* those that the service knows of */
};

/* As judge_read_preview. */
json_t *judge_preview(const struct preview_request *request, int64_t *count, struct error *err);

/* old is NULL for a file that doesn't exist. diff starts zeroed. */
bool judge_diff(const struct mask_spec *site, const char *path, const struct buf *old,
                const struct buf *new, struct file_diff *diff, struct error *err);
