/* The sessions of the whole service, and who gets the next free one. */
#pragma once

#include "core/scheduler/job.h"
#include "core/scheduler/shares.h"

/* How many new jobs like this one may start without waiting. */
size_t queue_room_for(const struct job *job);
/* The jobs that count against this one's cap, as if each held a session. */
struct share_counts queue_count_capped(const struct job *job);
void queue_enter(struct job *job);
void queue_take_session(struct job *job);
/* Gives up the job's place or session, if it has one. */
void queue_leave(struct job *job);

/* Has the main loop call queue_pump, which starts what can start. */
void queue_wake(struct scheduler *scheduler);
void queue_pump(struct scheduler *scheduler);
/* Why the rest of a batch that has a failed_vm don't start. */
void queue_explain_skip(const struct batch *batch, struct error *why);

/* Stops the jobs that match, or all if matches is NULL. Returns how many. */
size_t queue_stop_matching(struct scheduler *scheduler,
                           bool (*matches)(const struct job *job, const void *argument),
                           const void *argument, const struct error *why);
