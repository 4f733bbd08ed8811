#include "ssh/patience.h"

#include <limits.h>
#include <poll.h>
#include <time.h>

#include "base/clock.h"

enum {
	CANCEL_CHECK_MS = 50
};

enum wait_result patience_wait(struct patience patience, int fd, short events)
{
	struct pollfd fds[2] = {{patience.cancel_fd, POLLIN, 0}, {fd, events, 0}};

	for (;;) {
		int64_t left = patience.deadline_ms - clock_steady_ms();

		if (left <= 0)
			return patience_cancelled(patience) ? WAIT_CANCELLED : WAIT_TIMED_OUT;
		if (poll(fds, 2, left < INT_MAX ? (int)left : INT_MAX) > 0)
			return fds[0].revents ? WAIT_CANCELLED : WAIT_READY;
	}
}

void patience_wait_briefly(pthread_cond_t *condition, pthread_mutex_t *lock)
{
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_nsec += CANCEL_CHECK_MS * 1000000L;
	until.tv_sec += until.tv_nsec / 1000000000L;
	until.tv_nsec %= 1000000000L;
	pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until);
}

struct patience patience_within(struct patience patience, int64_t ms)
{
	int64_t moment = clock_steady_ms() + ms;

	if (moment < patience.deadline_ms)
		patience.deadline_ms = moment;
	return patience;
}

bool patience_cancelled(struct patience patience)
{
	struct pollfd cancel = {patience.cancel_fd, POLLIN, 0};

	return patience.cancel_fd >= 0 && poll(&cancel, 1, 0) > 0;
}

bool patience_ended(struct patience patience)
{
	return clock_steady_ms() >= patience.deadline_ms || patience_cancelled(patience);
}
