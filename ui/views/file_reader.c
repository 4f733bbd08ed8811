/* A VM's file in the pager. */
#include <stdlib.h>
#include <string.h>

#include "ui/views/file_fetch.h"
#include "ui/views/files.h"
#include "ui/views/views.h"

enum {
	MOST_SHOWN_BYTES = 1024 * 1024
};

struct file_reader {
	struct fetch fetch;
	char *path;
	bool sudo;
};

static const char *vm_of(const struct view *view)
{
	return field_text(view->subject, "vm");
}

/* Such a file is most often a log, whose end matters. */
static bool is_large(const struct view *view)
{
	return field_int(view->subject, "size", -1) > MOST_SHOWN_BYTES;
}

static void load(struct view *view)
{
	struct file_reader *reader = view->state;
	json_t *params = file_params(view->console, vm_of(view), reader->path, reader->sudo);

	set_int(params, is_large(view) ? "tail_bytes" : "length", MOST_SHOWN_BYTES);
	fetch_start(&reader->fetch, params, 2 * MOST_SHOWN_BYTES);
	free(view->title);
	view->title =
		xasprintf("%s:%s%s", vm_of(view), reader->path, reader->sudo ? " (sudo)" : "");
}

static void take_content(struct view *view, bool succeeded)
{
	const struct file_reader *reader = view->state;
	const struct buf *bytes = &reader->fetch.bytes;
	struct output_stream stream = {.style.face = FACE_TEXT};

	if (!succeeded)
		return;
	rich_free(&view->text);
	if (!bytes->len)
		rich_paragraph(&view->text, FACE_MUTED, "[empty]");
	rich_add_output(&view->text, &stream, buf_str(bytes), bytes->len);
	rich_end_output(&view->text, &stream);
	if (is_large(view))
		pager_to_end(&view->pager);
	else
		pager_to_start(&view->pager);
}

static void hint(struct view *view, struct rich *out)
{
	const struct file_reader *reader = view->state;

	fetch_hint(&reader->fetch, "file-sudo", out);
	if (reader->fetch.bytes.len >= MOST_SHOWN_BYTES)
		rich_addf(out, FACE_WARNING, "This is only its %s MiB. Download it for the rest.",
		          is_large(view) ? "last" : "first");
}

static void open_reader(struct view *view)
{
	struct file_reader *reader = view->state;
	struct buf path = {0};

	field_bytes(view->subject, "path", &path);
	*reader = (struct file_reader){
		.fetch = {.view = view, .method = "read", .done = take_content},
		.path = buf_take(&path),
		.sudo = field_bool(view->subject, "sudo"),
	};
}

static void close_reader(struct view *view)
{
	struct file_reader *reader = view->state;

	fetch_clear(&reader->fetch);
	free(reader->path);
}

static const struct view_type file_reader_view = {
	.contexts = IN_FILE | TEXT_CONTEXTS,
	.needs = PERM_EXEC,
	.state_size = sizeof(struct file_reader),
	.open = open_reader,
	.close = close_reader,
	.refresh = load,
	.hint = hint,
};

void file_read_open(struct console *console, const char *vm, const char *path, bool sudo,
                    int64_t size)
{
	json_t *subject = json_pack("{ss sb sI}", "vm", vm, "sudo", sudo, "size", (json_int_t)size);

	set_bytes(subject, "path", path, strlen(path));
	console_open(console, &file_reader_view, subject);
}

void file_read_toggle_sudo(struct view *view)
{
	struct file_reader *reader = view->state;

	reader->sudo = !reader->sudo;
	load(view);
}

/* The text on show would soon be out of date. */
void file_read_edit(struct view *view)
{
	struct console *console = view->console;
	const struct file_reader *reader = view->state;
	char *vm = xstrdup(vm_of(view)), *path = xstrdup(reader->path);
	bool sudo = reader->sudo;

	console_close(view);
	file_edit_open(console, vm, path, NULL, sudo, NULL);
	free(vm);
	free(path);
}
