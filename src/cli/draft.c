#include "cli/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/io.h"

bool draft_open(struct draft *draft, const char *target)
{
	char *resolved = realpath(target, NULL);
	const char *beside = resolved ? resolved : target;
	const char *slash = strrchr(beside, '/');
	/* The draft of a new file takes its mode and ACL from the directory. Others are private. */
	mode_t mode = resolved ? 0600 : 0666;
	uint32_t random;

	*draft = (struct draft){.target = xstrdup(beside), .fd = -1};
	random_bytes(&random, sizeof(random));

	char *path = xasprintf("%.*s.sandboxvm.%08x", slash ? (int)(slash + 1 - beside) : 0, beside,
	                       random);

	if (!resolved || access(target, W_OK) == 0)
		draft->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (draft->fd >= 0)
		draft->path = path;
	else
		free(path);
	free(resolved);
	return draft->fd >= 0;
}

static ssize_t list_attributes(const char *path, char names[XATTR_LIST_MAX])
{
	ssize_t len = listxattr(path, names, XATTR_LIST_MAX);

	return len < 0 && errno == ENOTSUP ? 0 : len;
}

/* ACLs and labels are extended attributes. */
static bool has_attributes_of(const char *path, const char *model)
{
	char names[XATTR_LIST_MAX], wanted[XATTR_SIZE_MAX], found[XATTR_SIZE_MAX];
	ssize_t own_len = list_attributes(path, names);
	ssize_t len = list_attributes(model, names);

	if (len < 0 || len != own_len)
		return false;
	for (const char *name = names; name < names + len; name += strlen(name) + 1) {
		ssize_t size = getxattr(model, name, wanted, sizeof(wanted));

		if (size < 0 || getxattr(path, name, found, sizeof(found)) != size)
			return false;
		if (memcmp(wanted, found, (size_t)size) != 0)
			return false;
	}
	return true;
}

/* Makes the draft fit to replace the target, if it can. */
static bool can_stand_in(const struct draft *draft)
{
	struct stat old;

	/* SELinux may choose a new file's label by its name. */
	if (lstat(draft->target, &old) < 0)
		return errno == ENOENT && access("/sys/fs/selinux/enforce", F_OK) < 0;
	if (!S_ISREG(old.st_mode) || old.st_nlink != 1 || (old.st_mode & 07000))
		return false;
	if (!has_attributes_of(draft->path, draft->target))
		return false;
	if (fchown(draft->fd, old.st_uid, old.st_gid) != 0)
		return false;
	return fchmod(draft->fd, old.st_mode & 0777) == 0;
}

/* Takes the space first, so that a full disk leaves the old content whole. */
static bool reserve(int fd, off_t size)
{
	return !size || fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size) == 0 || errno == ENOTSUP;
}

static bool copy(int from, int to, off_t size)
{
	for (off_t at = 0; at < size;)
		if (sendfile(to, from, &at, (size_t)(size - at)) <= 0)
			return false;
	if (ftruncate(to, size) != 0)
		return false;
	return fsync(to) == 0;
}

static bool cannot_write(const struct draft *draft, struct error *err)
{
	return failure(err, REASON_FAILED, "Can't write %s: %s.", draft->target, strerror(errno));
}

static bool overwrite(struct draft *draft, struct error *err)
{
	off_t size = lseek(draft->fd, 0, SEEK_END);
	int fd = open(draft->target, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
	bool ok = true;

	if (fd < 0)
		return cannot_write(draft, err);
	if (!reserve(fd, size)) {
		ok = cannot_write(draft, err);
	} else if (copy(draft->fd, fd, size)) {
		unlink(draft->path);
	} else {
		ok = failure(err, REASON_FAILED,
		             "%s was only partly written: %s. The whole download is in %s.",
		             draft->target, strerror(errno), draft->path);
		close(draft->fd);
		replace_string(&draft->path, NULL);
	}
	close(fd);
	return ok;
}

bool draft_commit(struct draft *draft, struct error *err)
{
	sigset_t all, before;

	if (fsync(draft->fd) < 0)
		return cannot_write(draft, err);
	if (can_stand_in(draft) && rename(draft->path, draft->target) == 0)
		return true;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);

	bool ok = overwrite(draft, err);

	sigprocmask(SIG_SETMASK, &before, NULL);
	return ok;
}

void draft_close(struct draft *draft)
{
	if (draft->path) {
		close(draft->fd);
		unlink(draft->path);
	}
	free(draft->path);
	free(draft->target);
}
