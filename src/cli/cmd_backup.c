#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/output.h"

enum {
	MAX_REPORT_BYTES = 64 * 1024,
};

struct backup {
	const char *path;
	char *temporary;
	int fd;
	long long bytes;
};

/* For the signal handler. */
static const char *volatile unfinished;

static void discard_unfinished(int number)
{
	if (unfinished)
		unlink(unfinished);
	raise(number);
}

static void discard_on_signals(const char *path)
{
	struct sigaction action = {.sa_handler = discard_unfinished, .sa_flags = (int)SA_RESETHAND};

	unfinished = path;
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	/* Over a size limit, fail as on a full disk. */
	signal(SIGXFSZ, SIG_IGN);
}

static bool cannot_write(struct cli *cli, const struct backup *backup)
{
	if (errno == EEXIST)
		return cli_invalid(cli,
		                   "%s exists, and a backup never overwrites. Choose another name.",
		                   backup->path);
	return failure(&cli->error, REASON_FAILED, "Can't write %s: %s. No backup was made.",
	               backup->path, strerror(errno));
}

static bool write_piece(struct cli *cli, void *context, const struct message *message)
{
	struct backup *backup = context;

	backup->bytes += (long long)message->len;
	progress("Copying: %lld MiB", backup->bytes >> 20);
	if (!write_all(backup->fd, message->data, message->len))
		return cannot_write(cli, backup);
	return true;
}

static void sync_directory_of(const char *path)
{
	char *copy = xstrdup(path);
	int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
	free(copy);
}

/* Some file systems have no hard links, and others no exclusive rename. */
static bool publish(struct cli *cli, const struct backup *backup)
{
	if (fsync(backup->fd) != 0)
		return cannot_write(cli, backup);

	int result =
		renameat2(AT_FDCWD, backup->temporary, AT_FDCWD, backup->path, RENAME_NOREPLACE);

	if (result != 0)
		result = link(backup->temporary, backup->path);
	if (result != 0)
		return cannot_write(cli, backup);
	sync_directory_of(backup->path);
	return true;
}

static void show_backup(const json_t *reply)
{
	say_about(reply, "Wrote {file} ({bytes} bytes).");
	say("head: %s", field_text_or(reply, "head", "none"));
	say("Restoring it needs today's master.key, which is not in it. Keep a copy of that in "
	    "another place.");
}

static bool fill(struct cli *cli, struct backup *backup)
{
	json_t *reply =
		cli_request(cli, &(struct listener){.output = write_piece, .context = backup});
	bool ok = false;

	if (!reply)
		return false;
	if (field_int(reply, "bytes", -1) == backup->bytes)
		ok = publish(cli, backup);
	else
		error_set(&cli->error, REASON_FAILED, "The copy came incomplete. Try again.");
	if (ok) {
		set_text(reply, "file", backup->path);
		cli_present(cli, reply, show_backup);
	}
	json_decref(reply);
	return ok;
}

static bool run_backup(struct cli *cli)
{
	struct backup backup = {.path = cli_text(cli, "FILE")};
	struct stat existing;

	if (!*backup.path || strcmp(backup.path, "-") == 0)
		return cli_invalid(cli,
		                   "A backup goes to a file. Name one that does not exist yet.");
	if (lstat(backup.path, &existing) == 0) {
		errno = EEXIST;
		return cannot_write(cli, &backup);
	}
	if (!cli_connect(cli))
		return false;
	set_text(cli->params, "file", backup.path);
	backup.temporary = xasprintf("%s.partial-XXXXXX", backup.path);
	backup.fd = mkostemp(backup.temporary, O_CLOEXEC);

	bool ok = false;

	if (backup.fd < 0) {
		cannot_write(cli, &backup);
	} else {
		discard_on_signals(backup.temporary);
		ok = fill(cli, &backup);
		unlink(backup.temporary);
		unfinished = NULL;
		close(backup.fd);
	}
	free(backup.temporary);
	return ok;
}

/* Runs the program to its end, and keeps what it prints. Returns its exit code, or -1. */
static int run_captured(char *const *words, struct buf *report, struct error *err)
{
	posix_spawn_file_actions_t actions;
	int ends[2], status = -1;
	pid_t pid = 0;
	int cause = pipe2(ends, O_CLOEXEC) == 0 ? 0 : errno;

	if (!cause) {
		posix_spawn_file_actions_init(&actions);
		posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
		posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
		signal(SIGCHLD, SIG_DFL);
		cause = posix_spawn(&pid, words[0], &actions, NULL, words, environ);
		posix_spawn_file_actions_destroy(&actions);
		close(ends[1]);
		read_all(ends[0], words[0], MAX_REPORT_BYTES, report, err);
		close(ends[0]);
	}
	if (cause)
		buf_addf(report, "Can't run %s: %s.", words[0], strerror(cause));
	else if (waitpid(pid, &status, 0) == pid && WIFEXITED(status))
		return WEXITSTATUS(status);
	else
		buf_addf(report, " %s did not finish.", words[0]);
	return -1;
}

static void show_restored(const json_t *result)
{
	print_wrapped(STREAM_OUT, TONE_PLAIN, field_text_or(result, "message", ""), 0,
	              output_columns(STREAM_OUT));
}

static bool present_restore(struct cli *cli, int code, struct buf *report)
{
	static const char prefix[] = "sandboxvmd: ";

	while (report->len && report->data[report->len - 1] == '\n')
		buf_truncate(report, report->len - 1);
	if (text_starts_with(buf_str(report), prefix))
		buf_drop_front(report, strlen(prefix));
	if (code != EXIT_DONE)
		return failure(&cli->error, code == EXIT_USAGE ? REASON_INVALID : REASON_FAILED,
		               "%s", buf_str(report));

	json_t *result = json_object();

	set_bool(result, "restored", true);
	set_text(result, "message", buf_str(report));
	return cli_present_reply(cli, result, show_restored);
}

/* Only the service's program links the store, so it does the work. */
static bool run_restore(struct cli *cli)
{
	char *program = client_service_program(&cli->error);
	struct strlist words = {0};
	struct buf report = {0};

	if (!program)
		return false;
	strlist_add(&words, program);
	if (cli_text(cli, "--shared"))
		strlist_add(&words, "--shared");
	if (cli_text(cli, "--key-file")) {
		strlist_add(&words, "--key-file");
		cli_texts(cli, "--key-file", &words);
	}
	strlist_add(&words, "--restore");
	cli_texts(cli, "FILE", &words);

	bool ok = present_restore(cli, run_captured(words.items, &report, &cli->error), &report);

	buf_free(&report);
	strlist_free(&words);
	free(program);
	return ok;
}

static void show_rotated(const json_t *reply)
{
	say_about(reply,
	          "Made a new master key, and sealed {resealed} secret{resealed:s} with it.");
	say("Keep a copy of %s in another place, and take a new backup.",
	    field_text_or(reply, "key_file", "master.key"));
	say("Older backups need the old key, which is now %s.",
	    field_text_or(reply, "retired_key_file", "retired"));
}

static const struct argument restore_options[] = {
	{"--key-file", "FILE", .complete = COMPLETE_FILE,
         .help = "The master key from the time of the backup, if it is not the present one"},
	{"--shared", NULL, ARG_FLAG, .help = "Restore the shared service's store"},
	{0},
};

const struct command backup_commands[] = {
	{
		.name = "backup",
		.summary = "Copy the store to a new file, while the service runs",
		.details = "FILE is readable only by you, appears only when it is complete, and is "
			   "never overwritten. The master key is not in it.",
		.example = "backup /srv/backup/sandboxvm-monday.db",
		.operands = {{"FILE", .complete = COMPLETE_FILE}},
		.run = run_backup,
		.request = "backup",
	},
	{
		.name = "restore",
		.summary = "Replace the store with a backup",
		.details = "Stop the service first, and run this as its account. The backup is "
			   "checked before anything changes.",
		.example = "restore /srv/backup/sandboxvm-monday.db",
		.operands = {{"FILE", .complete = COMPLETE_FILE}},
		.options = {restore_options},
		.run = run_restore,
	},
	{
		.name = "key rotate",
		.summary = "Replace the master key that seals credentials",
		.details = "Backups from before it need the old master.key.",
		.example = "key rotate",
		.show = show_rotated,
		.request = "key.rotate",
	},
	{0},
};
