/* Every wait ends at a deadline or a cancel. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct deadline {
	int64_t at_ms; /* on the steady clock */
	int cancel_fd; /* or -1 */
};

#define NO_WAIT ((struct deadline){0, -1})
#define NO_DEADLINE ((struct deadline){INT64_MAX, -1})

enum wait_result {
	WAIT_READY,
	WAIT_TIMED_OUT,
	WAIT_CANCELLED,
	WAIT_LOST, /* the connection is gone */
};

/* Waits for poll events on fd, which may be -1. A cancel or the deadline wins over readiness. */
enum wait_result deadline_wait(struct deadline deadline, int fd, short events);
/* Waits for condition, but returns soon enough for the caller to notice a cancel. */
void deadline_wait_briefly(pthread_cond_t *condition, pthread_mutex_t *lock);
/* The same deadline, but ending ms from now if that is sooner. */
struct deadline deadline_within(struct deadline deadline, int64_t ms);
bool deadline_cancelled(struct deadline deadline);
bool deadline_ended(struct deadline deadline);
