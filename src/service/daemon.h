/* The service as a process: its protections, its directory, its lock and its log. */
#pragma once

#include <sys/stat.h>

#include "protocol/location.h"

/* Keeps memory and new files private, and raises the limit on descriptors. Call it first. */
void daemon_harden(void);
/* Returns in a new process that has nothing of its starter's but standard error. */
bool daemon_detach(struct error *err);
/* Lets go of that too, which tells the starter that the service is ready. */
void daemon_log_to_file(const char *home);
/* Tells systemd, if it asked, that clients can connect. */
void daemon_announce_ready(void);

/* Creates the store's directory, and refuses another account's store. */
bool daemon_prepare_home(const char *home, struct error *err);
/* The same, and makes the way to the socket. */
bool daemon_prepare(const struct location *location, struct error *err);

/* Whoever holds it is the only process that writes to the store. */
struct store_lock {
	int fd;
	char *path;
	struct stat file;
};

enum lock_result {
	LOCK_TAKEN,
	LOCK_SERVED, /* by a service that answers on our socket; err says so */
	LOCK_FAILED,
};

/* Waits for a holder that is starting or stopping. Release the lock whatever the result. */
enum lock_result store_lock_take(struct store_lock *lock, const struct location *location,
                                 struct error *err);
/* False once the directory has been deleted, emptied or replaced. */
bool store_lock_is_intact(const struct store_lock *lock);
void store_lock_release(struct store_lock *lock);

/* Whether path still names this file. */
bool daemon_path_is(const char *path, const struct stat *file);
