#include "remote/guard/files.h"

#include <linux/fs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "remote/guard/file_call.h"
#include "remote/guard/incidental.h"
#include "remote/guard/preview/preview.h"
#include "remote/guard/scratch.h"
#include "remote/guard/shell/shell.h"
#include "remote/guard/watch.h"

static bool exists(const struct place *place)
{
	return place->object >= 0;
}

static bool is_device(const struct place *place, unsigned major, unsigned minor)
{
	return S_ISCHR(place->status.st_mode) && place->status.st_rdev == (major << 8 | minor);
}

/* /dev/null, /dev/zero and /dev/full. */
static bool discards(const struct place *place)
{
	return is_device(place, 1, 3) || is_device(place, 1, 5) || is_device(place, 1, 7);
}

static long account_may_write(const struct place *place)
{
	if (exists(place))
		return sys(faccessat, AT_FDCWD, place_handle(place), W_OK);
	return sys(faccessat, place->parent, ".", W_OK);
}

static void refuse(struct call *call, enum action action, const struct place *place)
{
	if (incidental_take(call->task, action, place->path))
		call_answer(call, -EACCES);
	else
		call_attempt(call, action, place->path);
}

static void check_refusal(struct call *call, long result)
{
	/* The path meant something else by the time that the kernel read it. */
	if (result == -EACCES && call->note)
		call_attempt(call, ACTION_OTHER, "write outside its scratch directory");
}

static void leave_to_landlock(struct call *call, const struct file_call *file)
{
	const struct place *place = &file->place;

	call->note = account_may_write(place) == 0;
	if (place->parent >= 0 && scratch_holds(place->path))
		call->note &= sys(faccessat, place->parent, ".", W_OK) == 0;
	if (file->is_moved)
		call_set_path(call, file->path_arg, place->path);
	call_proceed_then(call, check_refusal);
}

/* tmpfile() ignores TMPDIR, and a file without a name may as well be in the scratch directory. */
static void open_unnamed(struct call *call, const struct file_call *file)
{
	if (scratch.fd < 0 || !call_set_path(call, file->path_arg, scratch.path)) {
		call_answer(call, -EOPNOTSUPP);
		return;
	}
	scratch_note_file();
	call_proceed(call);
}

/* Its header goes on with two bytes of page size, and 1 unless readers write to a log's index. */
static bool is_sqlite_opening(const struct file_call *file)
{
	static const char magic[] = "SQLite format 3";
	char header[sizeof(magic) + 3] = "";

	if ((file->flags & (O_ACCMODE | O_TRUNC | O_APPEND | O_NOFOLLOW)) != (O_RDWR | O_NOFOLLOW))
		return false;
	place_read_start(&file->place, header, sizeof(header));
	return memcmp(header, magic, sizeof(magic)) == 0 && header[sizeof(magic) + 2] == 1;
}

/* SQLite opens for writing even to read. It takes a write lock first, and that ends the run. */
static void open_for_reading(struct call *call, const struct file_call *file)
{
	call_set_arg(call, file->flags_arg, file->flags & ~(unsigned)(O_ACCMODE | O_CREAT));
	watch(call->task, WATCH_BRIEFLY);
	call_proceed(call);
}

/* The error for an open that would change nothing, or 0. */
static long open_fails(const struct file_call *file)
{
	const struct place *place = &file->place;
	unsigned flags = file->flags;

	if (!exists(place))
		return flags & O_CREAT ? 0 : -ENOENT;
	if ((flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL))
		return -EEXIST;
	if (S_ISLNK(place->status.st_mode))
		return -ELOOP;
	if (S_ISDIR(place->status.st_mode))
		return -EISDIR;
	/* /dev/tty: a run has no terminal. */
	if (is_device(place, 5, 0))
		return -ENXIO;
	/* Readers of databases try this first, and then open for reading only. */
	if ((flags & (O_ACCMODE | O_TRUNC | O_APPEND)) == O_RDWR)
		return account_may_write(place);
	return 0;
}

static void open_file(struct call *call, const struct file_call *file)
{
	const struct place *place = &file->place;
	unsigned access = file->flags & O_ACCMODE;
	bool only_reads = exists(place) && access == O_RDONLY && !(file->flags & O_TRUNC);
	long error = open_fails(file);

	/* An older Landlock doesn't see truncation by an open that is not for writing. */
	if (file->flags & O_TRUNC && access == O_RDONLY)
		call_set_arg(call, file->flags_arg, file->flags & ~(unsigned)O_TRUNC);
	/* It doesn't see an open for neither reading nor writing at all. */
	if (access == O_ACCMODE)
		call_set_arg(call, file->flags_arg, file->flags & ~(unsigned)O_WRONLY);
	if (file->flags & O_PATH) {
		call_proceed(call);
	} else if ((file->flags & O_TMPFILE) == O_TMPFILE) {
		open_unnamed(call, file);
	} else if (error) {
		call_answer(call, error);
	} else if (only_reads || discards(place) || place_is_nameless(place)) {
		leave_to_landlock(call, file);
	} else if (scratch_holds(place->path)) {
		scratch_note_file();
		leave_to_landlock(call, file);
	} else if (is_sqlite_opening(file)) {
		open_for_reading(call, file);
	} else {
		refuse(call, exists(place) ? ACTION_CHANGE : ACTION_CREATE, place);
	}
}

static bool makes_device(const struct call *call, const struct file_call *file)
{
	unsigned long mode = call->arg[file->value_arg];

	return file->operation == FILE_MAKE_NODE && (S_ISCHR(mode) || S_ISBLK(mode));
}

static void make_name(struct call *call, const struct file_call *file)
{
	const struct place *place = &file->place;

	if (exists(place)) {
		call_answer(call, -EEXIST);
	} else if (!scratch_holds(place->path)) {
		refuse(call, ACTION_CREATE, place);
	} else if (file->operation == FILE_LINK && !scratch_holds(file->source.path)) {
		call_attempt(call, ACTION_METADATA, file->source.path);
	} else if (file->operation == FILE_MAKE_NODE && makes_device(call, file)) {
		call_attempt(call, ACTION_CREATE, place->path);
	} else if (file->operation == FILE_LINK) {
		scratch_note_file();
		call_answer(call, sys(linkat, AT_FDCWD, place_handle(&file->source), place->parent,
		                      place->name, AT_SYMLINK_FOLLOW));
	} else {
		scratch_note_file();
		leave_to_landlock(call, file);
	}
}

static void rename_file(struct call *call, const struct file_call *file)
{
	const struct place *place = &file->place;

	if (exists(place) && file->flags & RENAME_NOREPLACE)
		call_answer(call, -EEXIST);
	else if (!scratch_holds(file->source.path))
		call_attempt(call, ACTION_RENAME, file->source.path);
	else if (!scratch_holds(place->path))
		refuse(call, exists(place) ? ACTION_CHANGE : ACTION_CREATE, place);
	else
		call_answer(call,
		            sys(renameat2, file->source.parent, file->source.name, place->parent,
		                place->name, file->flags & (RENAME_NOREPLACE | RENAME_EXCHANGE)));
}

static void remove_name(struct call *call, const struct file_call *file)
{
	if (scratch_holds(file->place.path))
		leave_to_landlock(call, file);
	else
		refuse(call, ACTION_DELETE, &file->place);
}

static long set_times(const struct call *call, const struct file_call *file)
{
	struct timespec times[2];
	long error = file_call_times(file, call, times);

	return error ? error : sys(utimensat, AT_FDCWD, place_handle(&file->place), times, 0);
}

static long set_in_scratch(const struct call *call, const struct file_call *file)
{
	const char *handle = place_handle(&file->place);

	switch (file->operation) {
	case FILE_TRUNCATE:
		if (!scratch_admits((long)call->arg[file->value_arg]))
			return -EFBIG;
		return sys(truncate, handle, call->arg[file->value_arg]);
	case FILE_MODE:
		return sys(fchmodat, AT_FDCWD, handle, call->arg[file->value_arg] & 0777);
	case FILE_TIMES:
		return set_times(call, file);
	case FILE_OWNER:
		/* The guard must stay able to remove it. */
		return 0;
	default:
		return -EOPNOTSUPP;
	}
}

static void set_metadata(struct call *call, const struct file_call *file)
{
	const struct place *place = &file->place;

	if (scratch_holds(place->path))
		call_answer(call, set_in_scratch(call, file));
	else if (place_is_nameless(place) || text_equal(place->path, scratch.path))
		call_answer(call, 0);
	else
		refuse(call, file->operation == FILE_TRUNCATE ? ACTION_CHANGE : ACTION_METADATA,
		       place);
}

static void handle(struct call *call, const struct file_call *file)
{
	switch (file->operation) {
	case FILE_OPEN:
		if (!in_shell || !terminal_open(call, file))
			open_file(call, file);
		return;
	case FILE_MAKE_DIRECTORY:
	case FILE_MAKE_NODE:
	case FILE_SYMLINK:
	case FILE_LINK:
		make_name(call, file);
		return;
	case FILE_RENAME:
		rename_file(call, file);
		return;
	default:
		break;
	}
	if (!exists(&file->place))
		call_answer(call, -ENOENT);
	else if (file->operation == FILE_UNLINK || file->operation == FILE_REMOVE_DIRECTORY)
		remove_name(call, file);
	else
		set_metadata(call, file);
}

void on_file_call(struct call *call)
{
	static struct file_call file;

	file_call_read(&file, call);
	if (file.error)
		call_answer(call, file.error);
	else
		handle(call, &file);
	file_call_close(&file);
}

void on_openat2(struct call *call)
{
	struct call as_openat = *call;
	unsigned long flags = 0;

	task_read(call->task, call->arg[2], &flags, sizeof(flags));
	as_openat.number = __NR_openat;
	as_openat.arg[2] = flags;

	bool may_write = flags & (O_ACCMODE | O_CREAT | O_TRUNC);

	if (may_write && previewing)
		note_attempt(ACTION_OTHER, "open a file for writing with openat2");
	else if (may_write)
		on_file_call(&as_openat);
	call_answer(call, -ENOSYS);
}

void on_memfd_create(struct call *call)
{
	scratch.has_memory_files = true;
	call_proceed(call);
}
