#include "core/ssh/refusals.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/text.h"

enum {
	/* sshd's penalty for a failed login is 5 s, so at this rate they never add up. */
	REMEMBER_SECONDS = 30,
	SAME_TEST_MS = 1000,
};

struct record {
	LIST_ENTRY(record) entry;
	int64_t vm_id;
	int users;     /* logging in, or waiting to */
	int trying;    /* of those, the ones logging in */
	bool accepted; /* one of the current users got in */

	/* The last refusal, and what it was of. refused_ms is 0 if there is none. */
	int64_t refused_ms, revision;
	char *fingerprint;
	struct route_report report;

	int64_t tested_id; /* the VM whose Test began the latest row of them, or 0 */
	int64_t active_ms; /* when a Test began or a try ended */
};

/* Servers count by client address, so these belong to the process and not to a pool. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t tried = PTHREAD_COND_INITIALIZER;
static LIST_HEAD(, record) records;

/* Drops outdated records on the way. */
static struct record *find_or_add(int64_t vm_id)
{
	int64_t outdated_ms = clock_steady_ms() - REMEMBER_SECONDS * 1000;
	struct record *record, *next;

	for (record = LIST_FIRST(&records); record; record = next) {
		next = LIST_NEXT(record, entry);
		if (record->vm_id == vm_id)
			return record;
		if (!record->users && record->active_ms < outdated_ms) {
			LIST_REMOVE(record, entry);
			free(record->fingerprint);
			free(record);
		}
	}
	record = xcalloc(1, sizeof(*record));
	record->vm_id = vm_id;
	LIST_INSERT_HEAD(&records, record, entry);
	return record;
}

static bool stands(const struct record *record, const struct vm *vm)
{
	if (!record->refused_ms || clock_steady_ms() - record->refused_ms > REMEMBER_SECONDS * 1000)
		return false;
	return record->revision == vm->revision && text_equal(record->fingerprint, vm->fingerprint);
}

static void release(struct record *record)
{
	if (--record->users == 0)
		record->accepted = false;
}

enum login_turn refusals_enter(const struct vm *vm, struct deadline *deadline,
                               struct route_report *report)
{
	int64_t asked_ms = clock_steady_ms();
	enum login_turn turn = LOGIN_GO;

	pthread_mutex_lock(&lock);

	struct record *record = find_or_add(vm->id);

	record->users++;
	while (record->trying && !record->accepted && !stands(record, vm) &&
	       !deadline_ended(*deadline))
		deadline_wait_briefly(&tried, &lock);
	if (stands(record, vm)) {
		turn = LOGIN_REFUSED;
		report->host_key = record->report.host_key;
		report->error = record->report.error;
	} else if (record->accepted) {
		deadline->at_ms += clock_steady_ms() - asked_ms;
	} else if (deadline_ended(*deadline)) {
		turn = LOGIN_GAVE_UP;
	}
	if (turn == LOGIN_GO)
		record->trying++;
	else
		release(record);
	pthread_mutex_unlock(&lock);
	return turn;
}

bool is_refusal(const struct error *err)
{
	return err->reason == REASON_AUTH_FAILED || err->reason == REASON_HOST_KEY_MISMATCH;
}

void refusals_leave(const struct vm *vm, struct route_report *failure)
{
	if (failure && failure->error.reason == REASON_AUTH_FAILED)
		error_set(&failure->error, REASON_AUTH_FAILED,
		          "%s For %d s, only `sandboxvm vm test %s` or an edit tries again.",
		          failure->error.message, REMEMBER_SECONDS, vm->name);
	pthread_mutex_lock(&lock);

	struct record *record = find_or_add(vm->id);

	record->active_ms = clock_steady_ms();
	if (!failure) {
		record->accepted = true;
		record->tested_id = 0;
	} else if (is_refusal(&failure->error)) {
		record->accepted = false;
		record->refused_ms = record->active_ms;
		record->revision = vm->revision;
		replace_string(&record->fingerprint, vm->fingerprint);
		record->report = *failure;
	}
	record->trying--;
	release(record);
	pthread_cond_broadcast(&tried);
	pthread_mutex_unlock(&lock);
}

void refusals_forget(int64_t vm_id)
{
	pthread_mutex_lock(&lock);
	find_or_add(vm_id)->refused_ms = 0;
	pthread_mutex_unlock(&lock);
}

void refusals_forget_for_test(int64_t vm_id, int64_t tested_id)
{
	int64_t now_ms = clock_steady_ms();

	pthread_mutex_lock(&lock);

	struct record *record = find_or_add(vm_id);
	bool follows_another = record->tested_id && record->tested_id != tested_id &&
	                       now_ms - record->active_ms < SAME_TEST_MS;

	if (!follows_another) {
		record->refused_ms = 0;
		record->tested_id = tested_id;
	}
	record->active_ms = now_ms;
	pthread_mutex_unlock(&lock);
}
