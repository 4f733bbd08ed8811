/* A call that runs or follows a command, and the text that tells how it goes. */
#pragma once

#include "client/fold.h"
#include "client/line_splitter.h"
#include "client/run_follower.h"
#include "ui/view.h"

struct job {
	struct view *view;
	struct rich head, output, groups, footer; /* parts of the view's pager */
	struct rich title;
	struct output_stream streams[STREAM_COUNT];
	struct run_follower follower;
	bool is_fleet, outdated;
	bool is_kept;      /* a shell or an edit still writes to it */
	bool names_its_vm; /* in its footer, for want of a title */

	/* The guard has stopped it, and no request is made until runs.justify names this run. */
	int64_t stopped_run;
	char *stopped_because;
	bool is_newly_stopped; /* for its view to clear */

	struct fold fold;
	size_t fold_bytes;
	struct line_splitter lines;  /* has a fleet's runs whose lines go to output as they come */
	bool has_live_fleet;         /* all of them do, and not only follows */
	size_t succeeded, cancelled; /* of those; any other ending is in the fold */
	struct rich failed_checks;
};

/* Both add the job's text at the end of the view's pager. job_run takes over the params of exec. */
struct job *job_run(struct view *view, json_t *params, const char *label, const char *command);
struct job *job_follow(struct view *view, int64_t run_id);
/* As job_run, for another request that starts runs. command is only shown. */
struct job *job_request(struct view *view, const char *method, json_t *params, const char *label,
                        const char *command);
/* The same for a command that made no run to show. problem may be NULL. */
struct job *job_note(struct view *view, const char *label, const char *command,
                     const char *problem);
/* Empties the last line of a note, for the caller to say there how things stand. */
struct rich *job_restate(struct job *job);
/* Says there that its request waits. */
void job_restate_held(struct job *job, const json_t *request);
/* Adds a line under its command. */
void job_warn(struct job *job, const char *warning);
/* Takes up a job that a lost connection cut off. */
void job_resume(struct job *job);
/* Brings the text up to date; call it before drawing. */
void job_render(struct job *job);
size_t job_size(const struct job *job);
/* The run goes on. */
void job_free(struct job *job);

/* One line on how a run ended, or stands. */
void render_verdict_line(struct rich *out, const json_t *run);
