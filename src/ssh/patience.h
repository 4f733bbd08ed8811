/* Every wait in this layer ends at a deadline or a cancel. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct patience {
	int64_t deadline_ms; /* on the steady clock */
	int cancel_fd;       /* or -1 */
};

enum wait_result {
	WAIT_READY,
	WAIT_TIMED_OUT,
	WAIT_CANCELLED,
	WAIT_LOST, /* the connection is gone */
};

/* Waits for poll events on fd, which may be -1. A cancel or the deadline wins over readiness. */
enum wait_result patience_wait(struct patience patience, int fd, short events);
/* Waits for condition, but returns soon enough for the caller to notice a cancel. */
void patience_wait_briefly(pthread_cond_t *condition, pthread_mutex_t *lock);
/* The same patience, but ending ms from now if that is sooner. */
struct patience patience_within(struct patience patience, int64_t ms);
bool patience_cancelled(struct patience patience);
bool patience_ended(struct patience patience);
