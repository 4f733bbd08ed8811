/*
 * SQLite before 3.51.3 can lose commits if one connection writes while another checkpoints.
 * A file layer under the store's own watches the locks that the two take.
 */
#include "tests/unit/store_fixture.h"

#include <pthread.h>
#include <semaphore.h>
#include <time.h>

/* From SQLite's format of the log's index. */
enum {
	WRITE_LOCK = 0,
	CHECKPOINT_LOCK = 1,
};

enum {
	/* Correct code never gets in, so a slow machine can't make this fail. */
	CHANCE_TO_OVERLAP_NS = 100 * 1000 * 1000,
	SECOND_NS = 1000 * 1000 * 1000,
};

static sqlite3_vfs watching_vfs, *system_vfs;
static sqlite3_io_methods watching_methods;
static const sqlite3_io_methods *system_methods;

static pthread_mutex_t watch_lock = PTHREAD_MUTEX_INITIALIZER;
static sqlite3_file *holders[2]; /* of the two locks */
static int overlaps, checkpoints;
static atomic_bool pause_next_checkpoint;
static sem_t checkpoint_began, write_ended;

static void give_chance(sem_t *done)
{
	struct timespec until;

	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_nsec += CHANCE_TO_OVERLAP_NS;
	until.tv_sec += until.tv_nsec / SECOND_NS;
	until.tv_nsec %= SECOND_NS;
	sem_timedwait(done, &until);
}

static void note_lock(sqlite3_file *file, int lock, bool taken)
{
	pthread_mutex_lock(&watch_lock);
	holders[lock] = taken ? file : NULL;
	if (taken && holders[!lock] && holders[!lock] != file)
		overlaps++;
	if (taken && lock == CHECKPOINT_LOCK)
		checkpoints++;
	pthread_mutex_unlock(&watch_lock);
}

static int watch_locking(sqlite3_file *file, int lock, int count, int flags)
{
	bool watched = lock <= CHECKPOINT_LOCK && count == 1 && flags & SQLITE_SHM_EXCLUSIVE;

	if (watched && flags & SQLITE_SHM_UNLOCK)
		note_lock(file, lock, false);

	int code = system_methods->xShmLock(file, lock, count, flags);

	if (!watched || flags & SQLITE_SHM_UNLOCK || code != SQLITE_OK)
		return code;
	note_lock(file, lock, true);
	if (lock == CHECKPOINT_LOCK && atomic_exchange(&pause_next_checkpoint, false)) {
		sem_post(&checkpoint_began);
		give_chance(&write_ended);
	}
	return code;
}

static int open_watched(sqlite3_vfs *self UNUSED, const char *name, sqlite3_file *file, int flags,
                        int *granted)
{
	int code = system_vfs->xOpen(system_vfs, name, file, flags, granted);

	if (code != SQLITE_OK || !(flags & SQLITE_OPEN_MAIN_DB))
		return code;
	if (!system_methods) {
		system_methods = file->pMethods;
		watching_methods = *system_methods;
		watching_methods.xShmLock = watch_locking;
	}
	file->pMethods = &watching_methods;
	return code;
}

static int watch_files(void **state UNUSED)
{
	system_vfs = sqlite3_vfs_find(NULL);
	watching_vfs = *system_vfs;
	watching_vfs.zName = "watching";
	watching_vfs.xOpen = open_watched;
	return sqlite3_vfs_register(&watching_vfs, 1);
}

struct stepper {
	struct tidy *tidy;
	pthread_t thread;
	sem_t done;
};

static void *step(void *argument)
{
	struct stepper *stepper = argument;
	struct tidy_outcome outcome;

	tidy_step(stepper->tidy, true, NULL, &outcome);
	sem_post(&stepper->done);
	return NULL;
}

static void prepare(struct stepper *stepper)
{
	stepper->tidy = tidy_new(store);
	sem_init(&stepper->done, 0, 0);
	sem_init(&checkpoint_began, 0, 0);
	sem_init(&write_ended, 0, 0);
	add_run("uptime", "up");
	overlaps = checkpoints = 0;
}

static void start(struct stepper *stepper)
{
	assert_int_equal(pthread_create(&stepper->thread, NULL, step, stepper), 0);
}

static void finish(struct stepper *stepper, int64_t runs)
{
	pthread_join(stepper->thread, NULL);
	tidy_free(stepper->tidy);
	assert_int_equal(overlaps, 0);
	assert_int_not_equal(checkpoints, 0);
	reopen();
	must(store_check(store, &err));
	assert_int_equal(verified(NULL).records, runs);
}

static void a_write_waits_for_a_checkpoint(void **state UNUSED)
{
	struct stepper stepper;

	prepare(&stepper);
	pause_next_checkpoint = true;
	start(&stepper);
	sem_wait(&checkpoint_began);
	add_run("df", "full");
	sem_post(&write_ended);
	finish(&stepper, 2);
}

static void a_checkpoint_waits_for_a_write(void **state UNUSED)
{
	struct stepper stepper;

	prepare(&stepper);
	must(store_begin(store, &err));
	add_run("df", "full");
	start(&stepper);
	give_chance(&stepper.done);
	must(store_end(store, true, &err));
	finish(&stepper, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		store_test(a_write_waits_for_a_checkpoint),
		store_test(a_checkpoint_waits_for_a_write),
	};

	return cmocka_run_group_tests(tests, watch_files, NULL);
}
