#include "remote/guard/scratch.h"

#include <sys/statfs.h>

#include "remote/guard/tasks.h"

enum {
	MOST_BYTES = 256 * MIB,
	LEAST_FREE_BYTES = 4 * MIB,
	MAX_FILES = 10000,
	MAX_DEPTH = 64,
	BLOCK_BYTES = 512,
};

struct scratch scratch;

static long free_bytes(int fd)
{
	struct statfs filesystem = {0};

	sys(fstatfs, fd, &filesystem);
	return (long)filesystem.f_bavail * filesystem.f_bsize;
}

static int open_directory(int parent, const char *name)
{
	return open_at(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
}

static bool make_in(struct scratch *directory, int parent)
{
	char name[64], link[32];
	unsigned long random = 0;

	directory->free_at_start = free_bytes(parent);
	if (directory->free_at_start < LEAST_FREE_BYTES)
		return false;
	sys(getrandom, &random, sizeof(random), 0);
	FORMAT(name, "sandboxvm-scratch.%016lx", random);
	if (sys(mkdirat, parent, name, 0700) < 0)
		return false;
	directory->fd = open_directory(parent, name);
	FORMAT(link, "/proc/self/fd/%ld", (long)directory->fd);
	if (read_link(AT_FDCWD, link, directory->path, sizeof(directory->path)) > 0 &&
	    strstr(directory->path, name))
		return true;
	close_fd(directory->fd);
	sys(unlinkat, parent, name, AT_REMOVEDIR);
	return false;
}

void scratch_make(struct scratch *directory)
{
	static const char *const places[] = {"/tmp", "/var/tmp", "/dev/shm"};

	for (size_t i = 0; i < ARRAY_LEN(places); i++) {
		int parent = open_at(AT_FDCWD, places[i], O_PATH | O_DIRECTORY);
		bool made = make_in(directory, parent);
		long quarter = directory->free_at_start / 4;

		close_fd(parent);
		directory->limit = quarter < MOST_BYTES ? quarter : MOST_BYTES;
		if (made)
			return;
	}
	*directory = (struct scratch){.fd = -1, .limit = MOST_BYTES};
}

/* A task may have put a link in its place meanwhile. */
static void unlock_directory(int parent, const char *name)
{
	int fd = open_at(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW);
	char handle[32];

	if (fd >= 0)
		sys(fchmodat, AT_FDCWD, FORMAT(handle, "/proc/self/fd/%ld", (long)fd), 0700);
	close_fd(fd);
}

/* Moves what lies too deep to the top, for another round. Returns whether it did anything. */
static bool empty(int top, int fd, int depth)
{
	static long moved;
	struct listing listing = {.fd = fd};
	bool progressed = false;
	char new_name[32];

	for (const char *name; (name = listing_next(&listing, NULL));) {
		long result = sys(unlinkat, fd, name, 0);

		if (result == -EISDIR) {
			unlock_directory(fd, name);
			result = sys(unlinkat, fd, name, AT_REMOVEDIR);
		}
		if (result == -ENOTEMPTY && depth == MAX_DEPTH) {
			result =
				sys(renameat, fd, name, top, FORMAT(new_name, "deep.%ld", moved++));
		} else if (result == -ENOTEMPTY) {
			int inner = open_directory(fd, name);

			progressed |= empty(top, inner, depth + 1);
			close_fd(inner);
			result = sys(unlinkat, fd, name, AT_REMOVEDIR);
		}
		progressed |= result == 0;
	}
	return progressed;
}

void scratch_remove(struct scratch *directory)
{
	if (directory->fd < 0)
		return;
	while (sys(unlinkat, AT_FDCWD, directory->path, AT_REMOVEDIR) == -ENOTEMPTY) {
		sys(lseek, directory->fd, 0, SEEK_SET);
		if (!empty(directory->fd, directory->fd, 0))
			break;
	}
	close_fd(directory->fd);
	directory->fd = -1;
}

bool scratch_holds(const char *path)
{
	const char *rest = text_after(path, scratch.path);

	return scratch.fd >= 0 && rest && *rest == '/';
}

struct usage {
	long bytes, files;
};

static void add_named(struct usage *usage, int parent, const char *directory, int depth)
{
	struct listing listing = {.fd = open_directory(parent, directory)};

	/* What we can't look into may hold anything. */
	if (listing.fd == -EACCES || depth > MAX_DEPTH)
		usage->files = MAX_FILES + 1;
	for (const char *name;
	     usage->files <= MAX_FILES && (name = listing_next(&listing, NULL));) {
		struct stat status = {0};

		sys(newfstatat, listing.fd, name, &status, AT_SYMLINK_NOFOLLOW);
		usage->files++;
		usage->bytes += status.st_blocks * BLOCK_BYTES;
		if (S_ISDIR(status.st_mode))
			add_named(usage, listing.fd, name, depth + 1);
	}
	close_fd(listing.fd);
}

/* Files that were deleted while open, or never had a name. */
static void add_unnamed(struct usage *usage)
{
	static unsigned long seen[MAX_FILES];
	size_t seen_count = 0;
	char path[sizeof(scratch.path) + 2];

	for (struct task *task = tasks; task < tasks + MAX_TASKS; task++) {
		if (!task_is_process(task))
			continue;

		struct listing listing = {
			.fd = open_directory(AT_FDCWD, FORMAT(path, "/proc/%ld/fd", task->id))};

		for (const char *name; (name = listing_next(&listing, NULL));) {
			struct stat status = {0};
			size_t known = 0;

			read_link(listing.fd, name, path, sizeof(path));
			if (!scratch_holds(path) && !text_after(path, "/memfd:"))
				continue;
			if (sys(newfstatat, listing.fd, name, &status, 0) < 0 || status.st_nlink)
				continue;
			while (known < seen_count && seen[known] != status.st_ino)
				known++;
			if (known < seen_count)
				continue;
			if (seen_count < MAX_FILES)
				seen[seen_count++] = status.st_ino;
			usage->files++;
			usage->bytes += status.st_blocks * BLOCK_BYTES;
		}
		close_fd(listing.fd);
	}
}

bool scratch_admits(long bytes)
{
	char words[80];

	if (bytes <= scratch.limit)
		return true;
	report_stop(ACTION_OTHER, FORMAT(words, "write more than %ld MiB of temporary files",
	                                 scratch.limit / MIB));
	return false;
}

/* Returns the bytes that it holds. */
static long measure(void)
{
	struct usage usage = {0};
	char words[80];

	add_named(&usage, scratch.fd, ".", 0);
	add_unnamed(&usage);
	scratch_admits(usage.bytes);
	if (usage.files > MAX_FILES)
		report_stop(ACTION_OTHER,
		            FORMAT(words, "make more than %ld temporary files", (long)MAX_FILES));
	return usage.bytes;
}

void scratch_check(void)
{
	/* Other programs write to that disk too, so this only says when to look closely. */
	long taken = scratch.files ? scratch.free_at_start - free_bytes(scratch.fd) : 0;

	if (taken > scratch.limit / 2 || scratch.has_memory_files)
		measure();
	/* A file can also be kept by a mapping, or in a socket, where we don't see it. */
	if (taken > scratch.free_at_start / 2)
		report_stop(ACTION_OTHER, "write temporary files on a disk that is filling up");
}

void scratch_note_file(void)
{
	if (++scratch.files % (MAX_FILES / 10) == 0)
		measure();
	scratch_check();
}

bool scratch_empty_if_crowded(void)
{
	struct usage usage = {0};
	bool emptied = false;

	add_named(&usage, scratch.fd, ".", 0);
	if (usage.bytes <= scratch.limit / 2 && usage.files <= MAX_FILES / 2)
		return false;
	for (;;) {
		sys(lseek, scratch.fd, 0, SEEK_SET);
		if (!empty(scratch.fd, scratch.fd, 0))
			return emptied;
		emptied = true;
	}
}

void scratch_start_afresh(void)
{
	if (scratch.free_at_start - free_bytes(scratch.fd) <= scratch.limit / 2)
		return;
	scratch.free_at_start = free_bytes(scratch.fd) + measure();
}
