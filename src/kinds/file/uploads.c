#include "kinds/file/uploads.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/io.h"
#include "base/json.h"
#include "base/text.h"
#include "core/policy/order_stored.h"

#define UPLOAD "upload" /* in findings: {id, key} */

enum {
	MIB = 1024 * 1024,
	ID_BYTES = 16,
	/* An upload must not take the last of the store's disk. */
	SPARE_BYTES = 128 * MIB,
};

struct upload {
	LIST_ENTRY(upload) link;
	struct uploads *uploads;
	char *id, *user;
	int64_t bytes;
	bool is_held; /* by whoever is still receiving it */
};

struct uploads {
	struct approvals *approvals;
	char *directory;
	struct event *sweep;
	LIST_HEAD(, upload) files;
};

static const char *id_in(const json_t *findings)
{
	return field_text(json_object_get(findings, UPLOAD), "id");
}

static const char *id_of_request(const struct approval *approval)
{
	if (approval->state != APPROVAL_PENDING)
		return NULL;
	return id_in(json_object_get(approval->exact, STORED_FINDINGS));
}

static char *path_of(const struct uploads *uploads, const char *id)
{
	return xasprintf("%s/%s", uploads->directory, id);
}

static struct upload *find(const struct uploads *uploads, const char *id)
{
	struct upload *upload;

	LIST_FOREACH (upload, &uploads->files, link)
		if (text_equal(upload->id, id))
			return upload;
	return NULL;
}

static struct upload *add(struct uploads *uploads, const char *id, const char *user, int64_t bytes)
{
	struct upload *upload = xmalloc(sizeof(*upload));

	*upload = (struct upload){
		.uploads = uploads, .id = xstrdup(id), .user = xstrdup(user), .bytes = bytes};
	LIST_INSERT_HEAD(&uploads->files, upload, link);
	return upload;
}

static void forget(struct upload *upload)
{
	LIST_REMOVE(upload, link);
	free(upload->id);
	free(upload->user);
	free(upload);
}

static bool is_needed(const struct upload *upload)
{
	const struct approvals *approvals = upload->uploads->approvals;
	const struct job *job;

	for (size_t i = 0; i < approvals->open_count; i++)
		if (text_equal(id_of_request(approvals->open[i]), upload->id))
			return true;
	TAILQ_FOREACH (job, &approvals->scheduler->jobs, link)
		if (text_equal(id_in(job->batch->order->findings), upload->id))
			return true;
	return upload->is_held;
}

/* Freeing a large file's blocks takes a while. */
static void remove_file(void *path)
{
	unlink(path);
	free(path);
}

static void sweep(evutil_socket_t fd UNUSED, short what UNUSED, void *argument)
{
	struct uploads *uploads = argument;

	for (struct upload *upload = LIST_FIRST(&uploads->files), *next; upload; upload = next) {
		next = LIST_NEXT(upload, link);
		if (is_needed(upload))
			continue;
		work_start(uploads->approvals->scheduler->work, remove_file, NULL,
		           path_of(uploads, upload->id));
		forget(upload);
	}
}

/* Not at once: a request closes a moment before its runs are listed. */
void uploads_tidy(struct uploads *uploads)
{
	if (!LIST_EMPTY(&uploads->files))
		evtimer_add(uploads->sweep, &(struct timeval){0});
}

static const struct approval *request_with(const struct approvals *approvals, const char *id)
{
	for (size_t i = 0; i < approvals->open_count; i++)
		if (text_equal(id_of_request(approvals->open[i]), id))
			return approvals->open[i];
	return NULL;
}

static void take_stock(struct uploads *uploads)
{
	DIR *directory = opendir(uploads->directory);

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));) {
		const struct approval *request = request_with(uploads->approvals, entry->d_name);

		if (request)
			add(uploads, entry->d_name, request->requested_by, request->input_bytes);
		else if (entry->d_name[0] != '.')
			unlinkat(dirfd(directory), entry->d_name, 0);
	}
	closedir(directory);
}

struct uploads *uploads_start(struct approvals *approvals, const char *home)
{
	struct uploads *uploads = xcalloc(1, sizeof(*uploads));

	uploads->approvals = approvals;
	uploads->directory = xasprintf("%s/uploads", home);
	uploads->sweep = evtimer_new(approvals->scheduler->base, sweep, uploads);
	take_stock(uploads);
	return uploads;
}

void uploads_free(struct uploads *uploads)
{
	if (!uploads)
		return;
	for (struct upload *upload = LIST_FIRST(&uploads->files), *next; upload; upload = next) {
		next = LIST_NEXT(upload, link);
		if (!is_needed(upload))
			remove_file(path_of(uploads, upload->id));
		forget(upload);
	}
	event_free(uploads->sweep);
	free(uploads->directory);
	free(uploads);
}

bool upload_size_is_allowed(const struct config *config, int64_t bytes, struct error *err)
{
	int64_t most = config_int(config, SETTING_UPLOAD_MIB);

	if (bytes <= most * MIB)
		return true;
	return failure(err, REASON_TOO_LARGE,
	               "The file has %" PRId64 " bytes, and the limit is %" PRId64
	               " MiB (max_upload_mib). Send less, or ask an administrator to raise it.",
	               bytes, most);
}

static bool is_within_share(const struct uploads *uploads, const char *user, int64_t bytes,
                            struct error *err)
{
	int64_t most = config_int(uploads->approvals->config, SETTING_USER_UPLOAD_MIB), held = 0;
	const struct upload *upload;

	LIST_FOREACH (upload, &uploads->files, link)
		if (text_equal(upload->user, user) && is_needed(upload))
			held += upload->bytes;
	if (held + bytes <= most * MIB)
		return true;
	return failure(err, REASON_QUOTA_EXCEEDED,
	               "The service holds %" PRId64 " MiB of %s's files, and this one would pass "
	               "the limit of %" PRId64 " MiB (max_upload_mib_per_user). Wait for a "
	               "decision, or withdraw a request.",
	               held / MIB, user, most);
}

static bool make_room(const struct uploads *uploads, int64_t bytes, struct error *err)
{
	const struct upload *upload;
	struct statvfs disk;

	mkdir(uploads->directory, 0700);
	if (statvfs(uploads->directory, &disk) < 0)
		return failure(err, REASON_STORE_FAILED, "The service can't use %s: %s.",
		               uploads->directory, strerror(errno));
	LIST_FOREACH (upload, &uploads->files, link)
		bytes += upload->is_held ? upload->bytes : 0;
	if ((uint64_t)bytes + SPARE_BYTES > (uint64_t)disk.f_bavail * disk.f_frsize)
		return failure(err, REASON_QUOTA_EXCEEDED,
		               "The service's disk has no room for the file. Free space in %s.",
		               uploads->directory);
	return true;
}

struct upload *upload_create(struct uploads *uploads, const char *user, struct order *order,
                             struct cipher_file **spool, struct error *err)
{
	if (!is_within_share(uploads, user, order->spooled_bytes, err))
		return NULL;
	if (!make_room(uploads, order->spooled_bytes, err))
		return NULL;

	char *id = random_hex(ID_BYTES), *path = path_of(uploads, id);
	struct buf key = SECRET_BUF;
	struct upload *upload = NULL;

	buf_add(&key, (char[CIPHER_KEY_BYTES]){0}, CIPHER_KEY_BYTES);
	random_bytes(key.data, key.len);
	*spool = cipher_file_create(path, &key, err);
	if (*spool) {
		upload = add(uploads, id, user, order->spooled_bytes);
		upload->is_held = true;
		order->findings = json_pack("{s{ss}}", UPLOAD, "id", id);
		set_bytes(json_object_get(order->findings, UPLOAD), "key", key.data, key.len);
	}
	buf_free(&key);
	free(path);
	free(id);
	return upload;
}

void upload_release(struct upload *upload)
{
	upload->is_held = false;
	uploads_tidy(upload->uploads);
}

void upload_note(const struct order *order, json_t *findings)
{
	if (id_in(order->findings))
		json_object_set(findings, UPLOAD, json_object_get(order->findings, UPLOAD));
}

bool upload_is_kept(const struct uploads *uploads, const struct order *order, struct error *err)
{
	if (!order->spooled_bytes || find(uploads, id_in(order->findings)))
		return true;
	return failure(err, REASON_NOT_FOUND,
	               "The service no longer has the file, since it keeps a large one only while "
	               "its request is pending, and in no backup. Run `sandboxvm put` again.");
}

struct cipher_file *upload_open(const struct uploads *uploads, const struct order *order,
                                struct error *err)
{
	if (!upload_is_kept(uploads, order, err))
		return NULL;

	char *path = path_of(uploads, id_in(order->findings));
	struct buf key = SECRET_BUF;

	field_bytes(json_object_get(order->findings, UPLOAD), "key", &key);

	struct cipher_file *spool = cipher_file_open(path, &key, err);

	buf_free(&key);
	free(path);
	return spool;
}
