/* Getting text out of the console: the clipboard, saving and exporting. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "ui/feed.h"
#include "ui/views/dialog.h"
#include "ui/views/views.h"

enum {
	/* Encoded, this stays under the 100,000 bytes at which many terminals give up. */
	MOST_COPIED_BYTES = 72 * 1024
};

char *path_expand(const char *typed)
{
	const char *home = getenv("HOME");

	return home && text_starts_with(typed, "~/") ? xasprintf("%s%s", home, typed + 1)
	                                             : xstrdup(typed);
}

static void plain_text(struct view *view, struct buf *out)
{
	if (view->type->plain)
		view->type->plain(view, out);
	else
		pager_plain(&view->pager, out);
}

void text_copy(struct view *view)
{
	struct buf text = {0};

	plain_text(view, &text);

	size_t len = utf8_prefix(buf_str(&text), text.len, MOST_COPIED_BYTES);

	terminal_copy(buf_str(&text), len);
	console_say(view->console, len < text.len ? FACE_WARNING : FACE_OK,
	            "Sent %s%zu bytes to the terminal's clipboard. If it refuses, select the text "
	            "with the mouse%s.",
	            len < text.len ? "only the first " : "", len,
	            is_on_top_level(view) ? " in the zoomed pane" : "");
	buf_free(&text);
}

/* Output may be sensitive, and nothing is ever overwritten. */
static int create_file(const char *path, struct error *err)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		error_set(err, REASON_FAILED, "Can't create %s: %s. Choose another name.",
		          clip(path, 200), strerror(errno));
	return fd;
}

static void ask_for_file(struct view *view, const char *title, const char *stem, const char *suffix,
                         dialog_answered *answered, const char *question)
{
	time_t now = time(NULL);
	struct tm local;
	char stamp[32] = "";

	if (localtime_r(&now, &local))
		strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", &local);

	char *suggestion = xasprintf("%s-%s.%s", stem, stamp, suffix);
	struct view *dialog = dialog_ask(view->console, title, suggestion, NULL, answered);

	dialog_say(dialog, "%s", question);
	free(suggestion);
}

static bool save_as(struct view *parent, UNUSED const json_t *subject, const char *answer,
                    struct error *err)
{
	char *path = path_expand(answer);
	int fd = create_file(path, err);
	struct buf text = {0};
	bool ok = false;

	if (fd < 0)
		goto out;
	plain_text(parent, &text);
	ok = write_all(fd, buf_str(&text), text.len);
	if (close(fd) != 0)
		ok = false;
	if (ok) {
		console_say(parent->console, FACE_OK, "Saved %zu bytes to %s.", text.len, answer);
	} else {
		error_set(err, REASON_FAILED, "Can't write %s: %s.", clip(path, 200),
		          strerror(errno));
		unlink(path);
	}
out:
	buf_free(&text);
	free(path);
	return ok;
}

void text_save(struct view *view)
{
	ask_for_file(view, "Save", "output", "txt", save_as,
	             "Save this as plain text, in a new file that only you can read:");
}

struct export_job {
	struct console *console;
	struct exporter exporter;
	struct buf pending;
	char *path;
	int fd;
};

/* problem is NULL on success. Half an export would pass for a whole one, so none is left. */
static void end_export(struct export_job *job, const char *problem)
{
	if (close(job->fd) != 0 && !problem)
		problem = strerror(errno);
	if (problem) {
		unlink(job->path);
		console_say(job->console, FACE_ERROR,
		            "The export failed, and its file was removed: %s", problem);
	} else {
		console_say(job->console, FACE_OK, "Exported %lld record%s to %s.",
		            (long long)job->exporter.written, plural(job->exporter.written),
		            job->path);
	}
	calls_forget(&job->console->link.calls, job);
	buf_free(&job->pending);
	free(job->path);
	free(job);
}

static void take_record(void *owner, const struct message *message)
{
	struct export_job *job = owner;

	if (message->type == MESSAGE_ITEM)
		export_item(&job->exporter, message->json, &job->pending);
	if (message->type == MESSAGE_FAILURE) {
		end_export(job, message_problem(message));
	} else if (!write_all(job->fd, buf_str(&job->pending), job->pending.len)) {
		end_export(job, strerror(errno));
	} else if (message->type == MESSAGE_REPLY) {
		end_export(job, NULL);
	} else {
		buf_truncate(&job->pending, 0);
		console_say(job->console, FACE_TEXT, "Exporting: %lld of %lld...",
		            (long long)job->exporter.written, (long long)job->exporter.total);
	}
}

static bool export_as(struct view *parent, UNUSED const json_t *subject, const char *answer,
                      struct error *err)
{
	const char *suffix = strrchr(answer, '.');
	bool is_csv = suffix && strcasecmp(suffix, ".csv") == 0;

	if (!is_csv && !(suffix && strcasecmp(suffix, ".jsonl") == 0))
		return failure(err, REASON_INVALID, "End the name in .csv or .jsonl.");

	char *path = path_expand(answer);
	int fd = create_file(path, err);

	if (fd < 0) {
		free(path);
		return false;
	}

	struct export_job *job = xmalloc(sizeof(*job));
	json_t *params = feed_params(parent->feed);

	*job = (struct export_job){.console = parent->console,
	                           .exporter = {.kind = parent->type->source->export_kind,
	                                        .format = is_csv ? EXPORT_CSV : EXPORT_JSONL},
	                           .path = path,
	                           .fd = fd};
	calls_start(&parent->console->link.calls,
	            export_begin(&job->exporter, params, &job->pending), params, take_record, job);
	return true;
}

void feed_export(struct view *view)
{
	if (view->problem)
		console_say(view->console, FACE_ERROR, "Correct the filter first. %s",
		            view->problem);
	else
		ask_for_file(view, "Export", view->type->source->event, "csv", export_as,
		             "Export every record that the filter matches, to a new .csv or .jsonl "
		             "file:");
}
