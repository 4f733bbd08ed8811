/* What the files of the Run pane share. */
#pragma once

#include "ui/job.h"
#include "ui/views/views.h"
#include "ui/widgets/recall.h"

struct prompt {
	struct editor line;
	struct recall recall;
	struct strlist recalled; /* on their way from the history, newest first */
	struct job **jobs;
	size_t job_count;
	json_t *asked;   /* the parameters of the latest classify */
	json_t *verdict; /* the latest answer */
	bool asking;
};

/* "@web1,@db uptime" names its own targets. Returns them, for the caller to free. */
char *prompt_split_line(const struct view *view, const char **command);
void prompt_drop_old_jobs(struct prompt *prompt);

/* prompt_verdict.c */
void prompt_ask_for_verdict(struct view *view);

/* prompt_draw.c */
void prompt_draw(struct view *view, struct rect area);
