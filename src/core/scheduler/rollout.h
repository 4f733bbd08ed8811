/*
 * The pace of one order over its targets. A rolling change goes in steps of `parallel` targets,
 * which users know as batches: their runs, then the pause, then a check on each. Any order with
 * queued runs can also be paused by a person. All that waits is a queued job, which holds no
 * session and is stopped or outlived by its record as any other is.
 */
#pragma once

#include "core/scheduler/scheduler.h"

struct batch;
struct job;

enum rollout_phase {
	ROLLOUT_RUNNING,
	ROLLOUT_WAITING,
	ROLLOUT_CHECKING,
};

/* Part of a batch. */
struct rollout {
	enum rollout_phase phase;
	int steps_done;
	size_t started;       /* in this step */
	int64_t wait_ends_ms; /* on the steady clock, as is the next */
	int64_t gives_up_ms;
	char *paused_by; /* NULL unless it is paused */
	bool paused_by_person;
	struct batch *checks; /* borrowed, while any of this step's is not over */
	bool check_failed;    /* on the batch's failed_vm */
	int64_t first_run, last_run;
	int64_t fleet_of_checks;
};

/* How many more of the batch's jobs its pace lets start now. */
size_t rollout_room(const struct batch *batch);
/* For a job that is over and saved. It queues the job's check, or stops the rest. */
void rollout_note_end(struct job *job);
/* Moves every change on as far as is due. */
void rollouts_pump(struct scheduler *scheduler);

/* Each gives the change's next queued job, or NULL. A held run stands for its request. */
struct job *rollout_of_run(const struct scheduler *scheduler, const struct run *run);
struct job *rollout_of_request(const struct scheduler *scheduler, const char *id);
/* The batch whose pace the job keeps: for a check, that of the run which it checks. */
struct batch *rollout_batch(const struct job *job);
/* Whether it is a rolling change, or is paused. */
bool rollout_is_paced(const struct batch *batch);
/* Holds the targets that have not started; with NULL for by, lets them go on. */
void rollout_set_paused(struct job *job, const char *by);
/* Ends all of the batch's jobs that have not started, and their checks. */
void rollout_call_off(struct scheduler *scheduler, struct batch *batch, const struct error *why);
/* How far it is, as doc/dev/protocol.md has it. */
json_t *rollout_to_json(const struct batch *batch);
