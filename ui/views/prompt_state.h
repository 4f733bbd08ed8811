/* What the files of the Run pane share. */
#pragma once

#include "ui/job.h"
#include "ui/views/views.h"
#include "ui/widgets/recall.h"

/* In the order in which a line passes them. */
enum stage {
	STAGE_VERDICT,
	STAGE_REASON,
	STAGE_SEND,
};

/* A line that was entered, and is not sent yet. It owns the calls that are made for it. */
struct entry {
	struct view *view;
	char *address; /* as typed before the command, such as "@web ", or empty */
	char *targets, *command;
	json_t *params; /* of exec */
	enum stage stage;
	bool is_waiting; /* for the answer to a call */
	bool had_form;   /* which asked for the reason */
	json_t *verdict;
	struct entry *next;
};

struct prompt {
	struct editor line;
	struct recall recall;
	struct strlist recalled; /* on their way from the history, newest first */
	struct job **jobs;
	size_t job_count;
	json_t *asked;   /* the parameters of the latest classify */
	json_t *verdict; /* the latest answer */
	bool asking;
	bool is_continued; /* Enter has added a line to an unfinished command */

	struct entry *entries; /* oldest first; only that one makes progress */
	bool wants_reason;     /* for the oldest, so keys go to reason */
	struct editor reason;
	char *last_reason;
	char *doubted; /* the last command that was taken for a typo */
};

/* "@web1,@db uptime" names its own targets. Returns them, for the caller to free. */
char *prompt_split_line(const struct view *view, const char **command);
void prompt_drop_old_jobs(struct prompt *prompt);

/* prompt_verdict.c */
void prompt_ask_for_verdict(struct view *view);

/* prompt_send.c */
/* Takes the oldest entry as far as it can go without an answer. */
void prompt_advance(struct view *view);
/* Sends none of the entries. The oldest is typed again, if nothing else is. */
void prompt_give_back(struct view *view);
void prompt_drop_entries(struct prompt *prompt);

/* prompt_reason.c */
/* Call it while drawing, so that no key that was typed ahead can be taken for the answer. */
void prompt_ask_for_reason(struct view *view);
void prompt_take_reason(struct view *view);
bool prompt_reason_key(struct view *view, const struct key *key);
/* Returns whether it had anything to say. */
bool prompt_reason_hint(struct view *view, struct rich *out);

/* prompt_draw.c */
void prompt_draw(struct view *view, struct rect area);
