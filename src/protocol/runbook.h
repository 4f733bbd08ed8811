/* What the service asks the judge about a runbook, and the answer. */
#pragma once

#include "base/json.h"

enum {
	MAX_RUNBOOK_PARAMS = 16,
	MAX_RUNBOOK_NAME_BYTES = 32, /* of a parameter */
	MAX_RUNBOOK_PATTERN_BYTES = 512,
	MAX_RUNBOOK_VALUE_BYTES = 1024,
};

struct runbook_param {
	char *name, *pattern;
	char *value; /* NULL unless it is to run */
};

/* It owns its texts. */
struct runbook_form {
	char *command;
	struct runbook_param params[MAX_RUNBOOK_PARAMS];
	size_t count;
};

struct runbook_line {
	char *text;
	struct strlist warnings; /* for each parameter: what its pattern admits, or "" */
};

/* params is [{name, pattern}], perhaps with a value each. The caller clears form either way. */
bool runbook_form_read(struct runbook_form *form, const char *command, const json_t *params,
                       struct error *err);
json_t *runbook_form_params(const struct runbook_form *form);
void runbook_form_clear(struct runbook_form *form);

/* With refusal, line is not used. */
json_t *runbook_write_reply(const struct runbook_line *line, const struct error *refusal);
/* False unless it is a possible answer about count parameters. It fills line or refusal. */
bool runbook_read_reply(const json_t *reply, size_t count, struct runbook_line *line,
                        struct error *refusal);
void runbook_line_clear(struct runbook_line *line);
