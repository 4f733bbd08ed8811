#include "core/store/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"

struct path path_in(const char *dir, const char *name)
{
	struct path path;

	/* An empty path opens nothing, where one cut short might open the wrong file. */
	if (snprintf(path.text, sizeof(path.text), "%s/%s", dir, name) >= (int)sizeof(path.text))
		path.text[0] = '\0';
	return path;
}

struct path path_dated(const char *dir, const char *prefix)
{
	char date[32];
	struct tm parts;
	time_t now = time(NULL);

	strftime(date, sizeof(date), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &parts));
	for (int attempt = 1;; attempt++) {
		char *name = attempt == 1 ? xasprintf("%s%s", prefix, date)
		                          : xasprintf("%s%s-%d", prefix, date, attempt);
		struct path path = path_in(dir, name);

		free(name);
		if (file_size(path.text) < 0)
			return path;
	}
}

bool file_failure(struct error *err, const char *path, int cause)
{
	const char *advice;

	switch (cause) {
	case ENOSPC:
	case EDQUOT:
		advice = "The disk is full. Free some space and try again";
		break;
	case EFBIG:
		advice = "Raise the service's limit on file size (ulimit -f)";
		break;
	case EROFS:
	case EACCES:
	case EPERM:
		advice = "The store is read-only or someone else's. Let the service's account read "
			 "and write its directory and files";
		break;
	case EMFILE:
	case ENFILE:
		advice = "Close some consoles, or raise the service's limit (ulimit -n)";
		break;
	default:
		advice = "Check the file, its disk and the system log";
	}
	return failure(err, REASON_STORE_FAILED, "Can't use %s: %s. %s.", path, strerror(cause),
	               advice);
}

int64_t file_size(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 ? status.st_size : -1;
}

static int open_scratch(const char *dir, struct path *path, struct error *err)
{
	*path = path_in(dir, SCRATCH_PREFIX "XXXXXX");

	int fd = mkostemp(path->text, O_CLOEXEC);

	if (fd < 0)
		file_failure(err, dir, errno);
	return fd;
}

bool file_create_scratch(const char *dir, struct path *path, struct error *err)
{
	int fd = open_scratch(dir, path, err);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

void file_remove_scratch(const char *dir)
{
	DIR *listing = opendir(dir);

	if (!listing)
		return;
	for (const struct dirent *entry; (entry = readdir(listing));)
		if (text_starts_with(entry->d_name, SCRATCH_PREFIX))
			unlinkat(dirfd(listing), entry->d_name, 0);
	closedir(listing);
}

bool file_write(const char *dir, const char *name, const void *data, size_t len, struct error *err)
{
	struct path scratch, path = path_in(dir, name);
	int fd = open_scratch(dir, &scratch, err);

	if (fd < 0)
		return false;

	bool ok = false;

	if (write_all(fd, data, len) && fsync(fd) == 0)
		ok = file_move(scratch.text, path.text, dir, err);
	else
		file_failure(err, path.text, errno);
	close(fd);
	if (!ok)
		unlink(scratch.text);
	return ok;
}

bool file_sync(const char *path, struct error *err)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return file_failure(err, path, errno);

	bool ok = fsync(fd) == 0 || errno == EINVAL;

	if (!ok)
		file_failure(err, path, errno);
	close(fd);
	return ok;
}

bool file_move(const char *from, const char *to, const char *dir, struct error *err)
{
	if (rename(from, to) != 0)
		return file_failure(err, to, errno);
	return file_sync(dir, err);
}

void file_remove_database(const char *path)
{
	static const char *const suffixes[] = {"-wal", "-shm", "-journal", ""};

	for (size_t i = 0; i < ARRAY_LEN(suffixes); i++) {
		char *name = xasprintf("%s%s", path, suffixes[i]);

		unlink(name);
		free(name);
	}
}
