/* What the files of the Run pane share. */
#pragma once

#include "ui/job.h"
#include "ui/views/views.h"
#include "ui/widgets/recall.h"

/* In the order in which a line passes them. */
enum stage {
	STAGE_DIRECTORY,
	STAGE_VERDICT,
	STAGE_PROGRAMS,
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

	/* Of the read that its stage makes on the targets. */
	struct run_follower follower;
	json_t *results;
	struct strlist programs; /* to be looked for */
	size_t found_programs;
	bool escalates;

	struct entry *next;
};

/* A Tab that waits for a VM. It owns its call. */
struct completion {
	struct view *view;
	struct run_follower follower;
	char *line; /* as it was, with the cursor */
	size_t cursor;
	struct buf listing;
	bool only_directories;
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
	int64_t stopped_run;   /* or for this run of a job, while there are no entries */
	struct editor reason;
	char *last_reason;
	char *doubted; /* the last command that was taken for a typo */

	json_t *directories, *earlier_directories; /* by target; one that is absent is the home */
	json_t *homes;                             /* by target, once a cd has told */
	struct completion completion;
};

/* "@web1,@db uptime" names its own targets. Returns them, for the caller to free. */
char *prompt_split_line(const struct view *view, const char **command);
void prompt_add_job(struct prompt *prompt, struct job *job);
void prompt_drop_old_jobs(struct prompt *prompt);

/* prompt_verdict.c */
void prompt_ask_for_verdict(struct view *view);

/* prompt_send.c */
/* Takes the oldest entry as far as it can go without an answer. */
void prompt_advance(struct view *view);
/* Sends none of the entries. The oldest is typed again, if nothing else is. */
void prompt_give_back(struct view *view);
void prompt_drop_entries(struct prompt *prompt);
/* Starts a read on the entry's targets, which must not become a request. Takes over params. */
void entry_read(struct entry *entry, const char *method, json_t *params);
void entry_add_label(const struct entry *entry, struct buf *out);

/* prompt_place.c */
/* Adds each target's directory to the parameters of a run. */
void prompt_add_place(const struct view *view, json_t *params);
/* Appends "web1:/etc $ ", in about so many columns. name stands for the targets, and may be empty.
 */
void prompt_add_label(const struct view *view, const char *name, const char *targets, int width,
                      struct buf *out);
/* Adds the VMs and sandboxes among targets, with each tag's VMs. */
void prompt_expand_targets(const struct console *console, const char *targets,
                           struct strlist *names);
/* NULL is where its runs begin by themselves. `cd -` leads back. */
void prompt_move(struct prompt *prompt, const char *target, const char *directory);

/* prompt_cd.c */
/* Each stage has a function that starts its read or passes it, and one that takes the results. */
void entry_start_cd(struct entry *entry);
/* False if the entry can't go on. */
bool entry_finish_cd(struct entry *entry);

/* prompt_typos.c */
void entry_start_lookup(struct entry *entry);
bool entry_finish_lookup(struct entry *entry);

/* prompt_paths.c */
/* Returns whether the word at the cursor is one to ask the VM about. */
bool prompt_complete_path(struct view *view);
/* Returns whether one was under way for the line as it is now. */
bool prompt_drop_completion(struct prompt *prompt);

/* prompt_reason.c */
/* Call it while drawing, so that no key that was typed ahead can be taken for the answer. */
void prompt_ask_for_reason(struct view *view);
void prompt_take_reason(struct view *view);
void prompt_refuse_reason(struct view *view);
/* The latest whose request waits for a reason, if that can be asked for now; or NULL. */
struct job *prompt_stopped_job(const struct prompt *prompt);
void prompt_ask_about_stop(struct view *view, const struct job *job);
bool prompt_reason_key(struct view *view, const struct key *key);
/* Returns whether it had anything to say. */
bool prompt_reason_hint(struct view *view, struct rich *out);

/* prompt_draw.c */
void prompt_draw(struct view *view, struct rect area);
