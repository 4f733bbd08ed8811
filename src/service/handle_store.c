/* The requests about the store as a whole. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/store/backup.h"
#include "core/store/files.h"
#include "service/background_call.h"
#include "service/handlers.h"
#include "service/upkeep.h"

enum {
	CHUNK_BYTES = 512 * 1024
};

struct sending {
	struct background_call background;
	struct backup backup;
	int64_t sent;
	ssize_t filled;
	char chunk[CHUNK_BYTES];
};

static bool read_chunk(struct background_call *background)
{
	struct sending *sending = (struct sending *)background;

	if (sending->backup.fd < 0 && !store_backup(background->store, &background->stop,
	                                            &sending->backup, &background->error))
		return false;
	sending->filled = read(sending->backup.fd, sending->chunk, sizeof(sending->chunk));
	if (sending->filled >= 0)
		return true;
	return file_failure(&background->error, "the backup's copy", errno);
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

static void send_chunk(struct background_call *background)
{
	struct sending *sending = (struct sending *)background;
	struct error err;

	/* Once the copy's head is known, and before any of it leaves. */
	if (!sending->sent && !audit_backup(background->call, &sending->backup, &err)) {
		call_fail(background_call_leave(background), &err);
		return;
	}
	if (!sending->filled) {
		background_call_reply(background,
		                      json_pack("{sIss}", "bytes", (json_int_t)sending->sent,
		                                "head", sending->backup.head));
		return;
	}
	call_output(background->call, 0, STREAM_OUT, sending->chunk, (size_t)sending->filled);
	sending->sent += sending->filled;
	background_call_continue(background);
}

static void close_copy(struct background_call *background)
{
	int fd = ((struct sending *)background)->backup.fd;

	if (fd >= 0)
		close(fd);
}

void handle_backup(struct call *call)
{
	static const struct background_call_type type = {background_call_is_permitted, read_chunk,
	                                                 send_chunk, close_copy};
	struct error err;

	/* With this entry, even a new store's copy shares a link with it, for a restore to find. */
	if (!store_audit_add(call->service->store, call_user(call), "backup.start", file_of(call),
	                     NULL, NULL, &err)) {
		call_fail(call, &err);
		return;
	}

	struct sending *sending = xcalloc(1, sizeof(*sending));

	sending->backup.fd = -1;
	background_call_start(&sending->background, &type, call);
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
