#include "core/ssh/pace.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "base/clock.h"

enum {
	MAX_HANDSHAKES = 4, /* Dropbear allows 5 from one client, and OpenSSH 10 in all */
};

struct pace {
	LIST_ENTRY(pace) entry;
	char *address;
	int users; /* with a turn, or waiting for one */
	int turns;
	int64_t last_success_ms;
	pthread_cond_t turn_free;
};

/* Servers count by client address, so the count belongs to the process and not to a pool. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, pace) paces;

static struct pace *find_or_add(const char *address)
{
	struct pace *pace;

	LIST_FOREACH (pace, &paces, entry)
		if (strcmp(pace->address, address) == 0)
			return pace;
	pace = xcalloc(1, sizeof(*pace));
	pace->address = xstrdup(address);
	pthread_cond_init(&pace->turn_free, NULL);
	LIST_INSERT_HEAD(&paces, pace, entry);
	return pace;
}

static void release(struct pace *pace)
{
	if (--pace->users)
		return;
	LIST_REMOVE(pace, entry);
	pthread_cond_destroy(&pace->turn_free);
	free(pace->address);
	free(pace);
}

struct pace *pace_enter(const char *address, struct deadline *deadline)
{
	int64_t allowed_ms = deadline->at_ms - clock_steady_ms();

	pthread_mutex_lock(&lock);

	struct pace *pace = find_or_add(address);

	pace->users++;
	while (pace->turns == MAX_HANDSHAKES && !deadline_ended(*deadline)) {
		deadline_wait_briefly(&pace->turn_free, &lock);
		if (pace->last_success_ms + allowed_ms > deadline->at_ms)
			deadline->at_ms = pace->last_success_ms + allowed_ms;
	}
	if (pace->turns < MAX_HANDSHAKES) {
		pace->turns++;
	} else {
		release(pace);
		pace = NULL;
	}
	pthread_mutex_unlock(&lock);
	return pace;
}

void pace_leave(struct pace *pace, bool succeeded)
{
	pthread_mutex_lock(&lock);
	pace->turns--;
	if (succeeded)
		pace->last_success_ms = clock_steady_ms();
	pthread_cond_signal(&pace->turn_free);
	release(pace);
	pthread_mutex_unlock(&lock);
}
