#include "base/deadline.h"

#include <limits.h>
#include <poll.h>
#include <time.h>

#include "base/clock.h"

enum {
	CANCEL_CHECK_MS = 50
};

enum wait_result deadline_wait(struct deadline deadline, int fd, short events)
{
	struct pollfd fds[2] = {{deadline.cancel_fd, POLLIN, 0}, {fd, events, 0}};

	for (;;) {
		int64_t left = deadline.at_ms - clock_steady_ms();

		if (left <= 0)
			return deadline_cancelled(deadline) ? WAIT_CANCELLED : WAIT_TIMED_OUT;
		if (poll(fds, 2, left < INT_MAX ? (int)left : INT_MAX) > 0)
			return fds[0].revents ? WAIT_CANCELLED : WAIT_READY;
	}
}

void deadline_wait_briefly(pthread_cond_t *condition, pthread_mutex_t *lock)
{
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_nsec += CANCEL_CHECK_MS * 1000000L;
	until.tv_sec += until.tv_nsec / 1000000000L;
	until.tv_nsec %= 1000000000L;
	pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until);
}

struct deadline deadline_within(struct deadline deadline, int64_t ms)
{
	int64_t moment = clock_steady_ms() + ms;

	if (moment < deadline.at_ms)
		deadline.at_ms = moment;
	return deadline;
}

bool deadline_cancelled(struct deadline deadline)
{
	struct pollfd cancel = {deadline.cancel_fd, POLLIN, 0};

	return deadline.cancel_fd >= 0 && poll(&cancel, 1, 0) > 0;
}

bool deadline_ended(struct deadline deadline)
{
	return clock_steady_ms() >= deadline.at_ms || deadline_cancelled(deadline);
}
