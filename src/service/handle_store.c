#include "service/handle_store.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "service/errand.h"
#include "service/upkeep.h"
#include "store/backup.h"
#include "store/files.h"

enum {
	CHUNK_BYTES = 512 * 1024
};

struct sending {
	struct errand errand;
	struct backup backup;
	int64_t sent;
	ssize_t filled;
	char chunk[CHUNK_BYTES];
};

static bool is_still_admin(struct errand *errand)
{
	struct rights rights = call_rights(errand->call);

	return rights_everywhere(&rights) & PERM_ADMIN ||
	       rights_refuse(&rights, PERM_ADMIN, NULL, &errand->error);
}

static bool read_chunk(struct errand *errand)
{
	struct sending *sending = (struct sending *)errand;

	if (sending->backup.fd < 0 &&
	    !store_backup(errand->store, &errand->stop, &sending->backup, &errand->error))
		return false;
	sending->filled = read(sending->backup.fd, sending->chunk, sizeof(sending->chunk));
	return sending->filled >= 0 || file_failure(&errand->error, "the backup's copy", errno);
}

static const char *file_of(const struct call *call)
{
	return field_text_or(call->params, "file", STORE_FILE);
}

static bool audit_backup(struct call *call, const struct backup *backup, struct error *err)
{
	return store_audit_add(call->service->store, call_user(call), "store.backup", file_of(call),
	                       NULL, json_pack("{ss}", "head", backup->head), err);
}

static void send_chunk(struct errand *errand)
{
	struct sending *sending = (struct sending *)errand;
	struct error err;

	/* Once the copy's head is known, and before any of it leaves. */
	if (!sending->sent && !audit_backup(errand->call, &sending->backup, &err)) {
		call_fail(errand_leave(errand), &err);
		return;
	}
	if (!sending->filled) {
		errand_reply(errand, json_pack("{sIss}", "bytes", (json_int_t)sending->sent, "head",
		                               sending->backup.head));
		return;
	}
	call_output(errand->call, 0, STREAM_OUT, sending->chunk, (size_t)sending->filled);
	sending->sent += sending->filled;
	errand_continue(errand);
}

static void close_copy(struct errand *errand)
{
	int fd = ((struct sending *)errand)->backup.fd;

	if (fd >= 0)
		close(fd);
}

void handle_backup(struct call *call)
{
	static const struct errand_type type = {is_still_admin, read_chunk, send_chunk, close_copy};
	struct error err;

	/* With this entry, even a new store's copy shares a link with it, for a restore to find. */
	if (!store_audit_add(call->service->store, call_user(call), "backup.start", file_of(call),
	                     NULL, NULL, &err)) {
		call_fail(call, &err);
		return;
	}

	struct sending *sending = xcalloc(1, sizeof(*sending));

	sending->backup.fd = -1;
	errand_start(&sending->errand, &type, call);
}

void handle_key_rotate(struct call *call)
{
	struct error err;
	json_t *result = store_rotate_key(call->service->store, call_user(call), &err);

	/* The store's log still holds what the old key opens. */
	if (result)
		upkeep_reply_when_erased(call->service->upkeep, call, result);
	else
		call_fail(call, &err);
}
