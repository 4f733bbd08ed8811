/*
 * A person's version of a VM's file, and the put that writes it. One that is on its way, or could
 * not be written, outlives its view, and is taken up when the same file is edited again.
 */
#pragma once

#include <sys/queue.h>

#include "client/edit_copy.h"
#include "client/run_follower.h"
#include "ui/app.h"

struct file_draft {
	LIST_ENTRY(file_draft) link;
	struct console *console;
	char *vm, *path, *cwd;
	bool sudo;
	char *replaces; /* as put takes it; NULL until the file has been read */
	struct edit_copy copy;

	struct run_follower follower; /* of its put */
	size_t sent;
	char *problem; /* with the last put */

	struct job *line;  /* in the Run pane, while it has a view or a put */
	struct view *view; /* optional */
	void (*ended)(struct view *view, bool was_written);
};

/* The one that is left of this file, or a new one. cwd may be NULL. */
struct file_draft *file_draft_get(struct console *console, const char *vm, const char *path,
                                  const char *cwd, struct error *err);
/* Gives it a line in the Run pane, unless it has one. typed may be NULL. */
void file_draft_add_line(struct file_draft *draft, const char *typed);
/* The parameters that name its file. */
json_t *file_draft_params(const struct file_draft *draft);
void file_draft_send(struct file_draft *draft, const char *why);
bool file_draft_had_conflict(const struct file_draft *draft);
/* Its view has gone. It is freed unless it holds work. */
void file_draft_leave(struct file_draft *draft);
/* Before the panes are freed: no draft hears of its put any more. */
void file_drafts_stop(void);
/* As the console ends: frees them all, and says on standard error where work is kept. */
void file_drafts_close(void);
