/* Threads for whatever is slow, and the way back to the main loop. */
#pragma once

#include <event2/event.h>
#include <pthread.h>

struct work;

struct work *work_new(struct event_base *base);
/* Waits for every task and delivers what they posted. */
void work_free(struct work *work);

/* Calls run on a thread of its own at once, and then done, if not NULL, on the main loop. */
void work_start(struct work *work, void (*run)(void *), void (*done)(void *), void *argument);
/* From any thread: runs callback on the main loop, in the order of posting. */
void work_post(struct work *work, void (*callback)(void *), void *argument);

/* A condition whose timed waits go by the steady clock. */
void steady_condition_init(pthread_cond_t *condition);
