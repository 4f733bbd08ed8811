#include "client/edit_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"
#include "base/quote.h"
#include "base/text.h"
#include "protocol/marker.h"

#define DIRECTORY_PREFIX "sandboxvm-edit."
/* With a request's id, the name of a link to the copy beside it. */
#define NOTE_PREFIX ".sandboxvm-request."

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

/* NULL if there is none. */
static const char *find_editor(void)
{
	if (variable("VISUAL"))
		return variable("VISUAL");
	if (variable("EDITOR"))
		return variable("EDITOR");
	return isatty(STDIN_FILENO) ? "vi" : NULL;
}

static const char *find_parent(void)
{
	/* Unlike /tmp, this outlasts a reboot. */
	return variable("TMPDIR") ? variable("TMPDIR") : "/var/tmp";
}

bool edit_copy_open(struct edit_copy *copy, const char *remote_path, struct error *err)
{
	const char *slash = strrchr(remote_path, '/'), *name = slash ? slash + 1 : remote_path;
	const char *parent = find_parent();

	*copy = (struct edit_copy){.original = SECRET_BUF, .edited = SECRET_BUF};
	if (!*name || text_equal(name, ".") || text_equal(name, ".."))
		return failure(err, REASON_INVALID, "%s is a directory. Name a file in it.",
		               clip(remote_path, 600));
	if (!find_editor())
		return failure(err, REASON_INVALID,
		               "An editor needs a terminal. Set VISUAL or EDITOR, or use "
		               "`sandboxvm put`.");

	char *directory = xasprintf("%s/" DIRECTORY_PREFIX "XXXXXX", parent);

	if (!mkdtemp(directory)) {
		error_set(err, REASON_FAILED, "Can't make a directory in %s: %s. Set TMPDIR.",
		          parent, strerror(errno));
		free(directory);
		return false;
	}
	copy->directory = directory;
	copy->path = xasprintf("%s/%s", directory, name);

	int fd = open(copy->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return failure(err, REASON_FAILED, "Can't create %s: %s.", clip(copy->path, 600),
		               strerror(errno));
	close(fd);
	return true;
}

bool edit_copy_note_original(struct edit_copy *copy, struct error *err)
{
	if (read_file(copy->path, MAX_EDITED_BYTES, &copy->original, err))
		return true;
	if (err->reason == REASON_TOO_LARGE)
		error_set(
			err, REASON_TOO_LARGE,
			"The file has more than 64 MiB. Use `sandboxvm get` and `sandboxvm put`.");
	return false;
}

static void add_word(struct buf *out, const char *word)
{
	buf_addc(out, ' ');
	shell_quote(out, word);
}

/* Through the shell, as git does, since the variable may hold arguments. Returns an errno. */
static int run_editor(const char *editor, const char *path, int *status)
{
	struct buf line = {0};
	struct sigaction ignore = {.sa_handler = SIG_IGN}, interrupt, quit;
	posix_spawnattr_t attributes;
	sigset_t usual;
	pid_t child;

	buf_adds(&line, editor);
	add_word(&line, path);
	sigemptyset(&usual);
	sigaddset(&usual, SIGINT);
	sigaddset(&usual, SIGQUIT);
	sigaddset(&usual, SIGPIPE);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &usual);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
	sigaction(SIGINT, &ignore, &interrupt);
	sigaction(SIGQUIT, &ignore, &quit);

	const char *const words[] = {"sh", "-c", line.data, NULL};
	int problem =
		posix_spawn(&child, "/bin/sh", NULL, &attributes, (char *const *)words, environ);

	while (!problem && waitpid(child, status, 0) < 0)
		problem = errno == EINTR ? 0 : errno;
	sigaction(SIGINT, &interrupt, NULL);
	sigaction(SIGQUIT, &quit, NULL);
	posix_spawnattr_destroy(&attributes);
	buf_free(&line);
	return problem;
}

bool edit_copy_edit(struct edit_copy *copy, struct error *err)
{
	const char *editor = find_editor();
	int status = 0, problem = run_editor(editor, copy->path, &status);

	if (problem)
		return failure(err, REASON_FAILED, "Can't start the editor: %s.",
		               strerror(problem));
	buf_truncate(&copy->edited, 0);
	if (!read_file(copy->path, MAX_EDITED_BYTES, &copy->edited, err)) {
		copy->is_changed = access(copy->path, F_OK) == 0;
		return false;
	}
	copy->is_changed = !buf_equal(&copy->original, &copy->edited);
	if (status)
		return failure(err, REASON_FAILED, "The editor (%s) failed, so nothing was sent.",
		               clip(editor, 200));
	return true;
}

bool edit_copy_had_markers(const struct edit_copy *copy)
{
	return marker_in(buf_str(&copy->original), copy->original.len);
}

static void add_options(struct buf *out, const struct edit_destination *to)
{
	if (to->sudo)
		buf_adds(out, " --sudo");
	if (!to->cwd || to->path[0] == '/')
		return;
	buf_adds(out, " --cwd");
	add_word(out, to->cwd);
}

char *edit_copy_advice(const struct edit_copy *copy, const struct edit_destination *to,
                       bool had_conflict)
{
	struct buf out = {0};

	buf_addf(&out, "Your version is kept in %s\n", copy->path);
	if (had_conflict) {
		buf_addf(&out, "To compare it: sandboxvm read %s", to->vm);
		add_word(&out, to->path);
		add_options(&out, to);
		buf_adds(&out, " | diff -u -");
		add_word(&out, copy->path);
		buf_addc(&out, '\n');
	}
	buf_addf(&out, "To send it again: sandboxvm put %s", to->vm);
	add_word(&out, copy->path);
	add_word(&out, to->path);
	add_options(&out, to);
	/* After a conflict, the person has compared it with what is there now. */
	if (!had_conflict && to->replaces)
		buf_addf(&out, " --replaces %s", to->replaces);
	return buf_take(&out);
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
                        struct FTW *place UNUSED)
{
	remove(path);
	return 0;
}

/* The editor may have left a backup beside the copy. */
static void remove_directory(const char *directory)
{
	nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

void edit_copy_note_request(const struct edit_copy *copy, const char *request)
{
	char *note = xasprintf("%s/" NOTE_PREFIX "%s", copy->directory, request);
	struct stat status;

	/* The note takes the copy's time, so that a later change shows. */
	if (stat(copy->path, &status) == 0 && symlink(strrchr(copy->path, '/') + 1, note) == 0)
		utimensat(AT_FDCWD, note, (struct timespec[]){status.st_atim, status.st_mtim},
		          AT_SYMLINK_NOFOLLOW);
	free(note);
}

static bool is_own_and_unchanged(const char *directory, const char *note)
{
	struct stat place, then, now;

	if (lstat(directory, &place) < 0 || !S_ISDIR(place.st_mode) || place.st_uid != geteuid())
		return false;
	if (lstat(note, &then) < 0 || stat(note, &now) < 0)
		return false;
	return now.st_mtim.tv_sec == then.st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == then.st_mtim.tv_nsec;
}

void edit_copies_remove_written(bool (*was_written)(const char *request, void *context),
                                void *context)
{
	char *pattern = xasprintf("%s/" DIRECTORY_PREFIX "*/" NOTE_PREFIX "?*", find_parent());
	glob_t notes = {0};

	glob(pattern, 0, NULL, &notes);
	for (size_t i = 0; i < notes.gl_pathc; i++) {
		const char *note = notes.gl_pathv[i], *name = strrchr(note, '/') + 1;
		char *directory = xmemdup(note, (size_t)(name - 1 - note));

		if (is_own_and_unchanged(directory, note) &&
		    was_written(name + strlen(NOTE_PREFIX), context))
			remove_directory(directory);
		free(directory);
	}
	globfree(&notes);
	free(pattern);
}

void edit_copy_close(struct edit_copy *copy, bool is_spent)
{
	if (copy->directory && (is_spent || !copy->is_changed))
		remove_directory(copy->directory);
	free(copy->directory);
	free(copy->path);
	buf_free(&copy->original);
	buf_free(&copy->edited);
	*copy = (struct edit_copy){0};
}
