#include "kinds/pull/spool.h"

#include <dirent.h>
#include <errno.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/encode.h"
#include "base/io.h"
#include "base/text.h"

enum {
	LARGEST_REVIEW = 16 * 1024 * 1024
};

bool spool_open(const char *dir, struct error *err)
{
	if (mkdir(dir, 0700) != 0 && errno != EEXIST)
		return file_failure(err, dir, errno);
	file_remove_scratch(dir);
	return true;
}

static bool write_scratch(const char *dir, struct path *path, const char *data, size_t len,
                          struct error *err)
{
	if (!file_create_scratch(dir, path, err))
		return false;
	return file_write(dir, strrchr(path->text, '/') + 1, data, len, err);
}

bool parcel_add_bundle(struct parcel *parcel, const char *dir, const char *data, size_t len,
                       struct error *err)
{
	return write_scratch(dir, &parcel->bundle, data, len, err);
}

static void name_after(struct parcel *parcel, const struct buf *text)
{
	unsigned char digest[SHA256_DIGEST_LENGTH];
	struct buf hex = {0};

	SHA256((const unsigned char *)buf_str(text), text->len, digest);
	hex_encode(&hex, digest, sizeof(digest));
	snprintf(parcel->name, sizeof(parcel->name), "%s", hex.data);
	buf_free(&hex);
}

bool parcel_add_review(struct parcel *parcel, const char *dir, const json_t *review,
                       struct error *err)
{
	struct buf text = SECRET_BUF;

	json_append(&text, review);
	name_after(parcel, &text);

	bool ok = write_scratch(dir, &parcel->review, text.data, text.len, err);

	buf_free(&text);
	return ok;
}

static struct path path_of(const char *dir, const char *name, const char *ending)
{
	char *file = xasprintf("%s.%s", name, ending);
	struct path path = path_in(dir, file);

	free(file);
	return path;
}

struct path spool_bundle(const char *dir, const char *name)
{
	return path_of(dir, name, "bundle");
}

bool parcel_deliver(struct parcel *parcel, const char *dir, struct error *err)
{
	struct path bundle = spool_bundle(dir, parcel->name);
	struct path review = path_of(dir, parcel->name, "review");

	if (!file_move(parcel->bundle.text, bundle.text, dir, err))
		return false;
	return file_move(parcel->review.text, review.text, dir, err);
}

void parcel_discard(struct parcel *parcel)
{
	if (parcel->bundle.text[0])
		unlink(parcel->bundle.text);
	if (parcel->review.text[0])
		unlink(parcel->review.text);
}

json_t *spool_review(const char *dir, const char *name, struct error *err)
{
	struct path bundle = spool_bundle(dir, name), path = path_of(dir, name, "review");
	struct buf text = SECRET_BUF;
	struct parcel found = {0};
	json_t *review = NULL;

	if (file_size(bundle.text) >= 0 && read_file(path.text, LARGEST_REVIEW, &text, err))
		name_after(&found, &text);
	if (text_equal(found.name, name))
		review = json_loadb(text.data, text.len, JSON_ALLOW_NUL, NULL);
	buf_free(&text);
	if (!review)
		error_set(err, REASON_NOT_FOUND,
		          "Its commits are missing from the service's spool, or were altered "
		          "there, so nothing can be pushed. It must be proposed again.");
	return review;
}

void spool_sweep(const char *dir, const struct strlist *wanted)
{
	DIR *listing = opendir(dir);

	if (!listing)
		return;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		char *name = xmemdup(entry->d_name, strcspn(entry->d_name, "."));

		if (*name && !text_starts_with(name, SCRATCH_PREFIX) && !strlist_has(wanted, name))
			unlinkat(dirfd(listing), entry->d_name, 0);
		free(name);
	}
	closedir(listing);
}
