/* Reading and writing one file. */
#include "kinds/file/scripts.h"

#include "base/bounds.h"
#include "base/script.h"
#include "base/text.h"
#include "protocol/listing.h"
#include "protocol/marker.h"

enum {
	FIRST_FAILURE_CODE = FILE_EXIT_MISSING,
	IS_DIRECTORY_CODE = 81,
	IS_SPECIAL_CODE = 82,
	NO_DIRECTORY_CODE = 84,
	CONFLICT_CODE = 92,
};

/* By exit code, from FIRST_FAILURE_CODE. */
static const struct {
	enum reason reason;
	const char *text;
} failures[] = {
	{REASON_NOT_FOUND,
         "no such file. Check the path; a relative one starts where commands do."},
	{REASON_FAILED, "it is a directory, not a file. Name a file in it."},
	{REASON_FAILED, "it is not a regular file, but a device, pipe or socket. Use exec for it."},
	{REASON_FAILED, "permission denied. Check its owner and mode."},
	{REASON_NOT_FOUND, "no such directory. Create it first."},
	{REASON_FAILED, "permission denied. Check its directory's owner and mode."},
	{REASON_FAILED, "it could not be written, and is unchanged. Check the VM's free space."},
	{REASON_FORBIDDEN, "it leads out of the workspace. Name a file within /workspace."},
	{REASON_FORBIDDEN, "the content has " MASK_MARKER
                           " or a [... N bytes cut ...] line, which stand for text that you were "
                           "not shown, so nothing was written. Edit the file in place with "
                           "workspace_exec, as with sed, and leave those lines alone."},
	{REASON_FAILED, "its directory can't be made. See the run's standard error."},
	{REASON_FAILED, "writing it failed midway. Its old content is beside it, in a file whose "
                        "name starts with .sandboxvm.old."},
	{REASON_NOT_FOUND, "no such file or directory. Check the path."},
	{REASON_CONFLICT, "it has changed, appeared or gone since it was read for this write, so "
                          "nothing was written. Read it again, and make the change anew."},
	{REASON_TOOL_MISSING,
         "it is unchanged, since the VM has no sha256sum, shasum or openssl to "
         "check it with. Install one."},
	{REASON_FAILED, "what arrived has another hash than what was sent, so it is unchanged. Run "
                        "`sandboxvm put` again."},
};

static const char path_text[] =
#include "remote/file/path.sh.inc"
	;

static const char read_part_text[] =
#include "remote/file/read_part.sh.inc"
	;

static const char read_text[] =
#include "remote/file/read.sh.inc"
	;

static const char place_text[] =
#include "remote/file/place.sh.inc"
	;

static const char put_text[] =
#include "remote/file/put.sh.inc"
	;

static const char overwrite_text[] =
#include "remote/file/overwrite.sh.inc"
	;

static const char find_text[] =
#include "remote/script/find.sh.inc"
	;

static const char read_script_text[] =
#include "remote/script/read.sh.inc"
	;

static const char checks_text[] =
#include "remote/file/checks.sh.inc"
	;

static const char look_text[] =
#include "remote/file/look.sh.inc"
	;

static const char list_text[] =
#include "remote/file/list.sh.inc"
	;

static const char sudo_text[] =
#include "remote/file/sudo.sh.inc"
	;

static const char as_root_text[] =
#include "remote/file/as_root.sh.inc"
	;

static void set_path(struct buf *script, const char *path)
{
	if (!path)
		return;
	script_set(script, "path", path);
	buf_adds(script, path_text);
}

static void read_with_margins(struct buf *script, const struct file_range *range)
{
	int64_t offset = range->offset > 0 ? range->offset : 0;
	int64_t margin = offset < MARGIN_BYTES_BEFORE ? offset : MARGIN_BYTES_BEFORE;

	script_set_int(script, "first", offset - margin + 1);
	script_set_int(script, "bytes", margin);
	script_set_int(script, "length", range->length);
	script_set_int(script, "tail_lines", range->tail_lines);
	script_set_int(script, "tail_bytes", range->tail_bytes);
	script_set_int(script, "lines_before", MARGIN_LINES_BEFORE);
	script_set_int(script, "bytes_before", MARGIN_BYTES_BEFORE);
	script_set_int(script, "bytes_after", MARGIN_BYTES_AFTER);
	buf_adds(script, read_part_text);
}

bool script_read(struct buf *script, const char *path, const struct file_range *range)
{
	bool is_part = range->offset > 0 || range->length >= 0 || range->tail_bytes >= 0 ||
	               range->tail_lines >= 0;

	set_path(script, path);
	script_set_flag(script, "is_part", is_part);
	buf_adds(script, read_text);
	if (is_part)
		read_with_margins(script, range);
	return is_part;
}

static void define_reading(struct buf *script, size_t most_printed)
{
	script_set_int(script, "most", (int64_t)most_printed);
	buf_adds(script, find_text);
	buf_adds(script, read_script_text);
}

void script_put(struct buf *script, size_t size, const struct put_checks *checks)
{
	if (checks) {
		define_reading(script, checks->most_printed);
		script_set(script, "sha256", checks->sha256);
		script_set(script, "expected", checks->expected);
		script_set(script, "leads_to", checks->leads_to);
		buf_adds(script, checks_text);
	}
	buf_adds(script, place_text);
	script_set(script, "overwrite", overwrite_text);
	script_set_int(script, "size", (int64_t)size);
	script_set_flag(script, "is_checked", checks != NULL);
	buf_adds(script, put_text);
}

void script_look(struct buf *script, size_t most_printed)
{
	define_reading(script, most_printed);
	buf_adds(script, place_text);
	buf_adds(script, look_text);
}

int script_put_code(int exit_code, const char *expected)
{
	bool is_no_file = exit_code == IS_DIRECTORY_CODE || exit_code == IS_SPECIAL_CODE;

	if (!expected)
		return exit_code;
	if (is_no_file && !text_starts_with(expected, "special"))
		return CONFLICT_CODE;
	if (exit_code == NO_DIRECTORY_CODE && text_starts_with(expected, "file"))
		return CONFLICT_CODE;
	return exit_code;
}

void script_list(struct buf *script, const char *prefix)
{
	script_set(script, "prefix", prefix);
	script_set_int(script, "most", MAX_LISTED_ENTRIES);
	buf_adds(script, list_text);
}

char *script_for_path(const char *path, bool sudo, const struct buf *body)
{
	struct buf script = {0}, as_root = {0};

	set_path(&script, path);
	if (!sudo) {
		buf_adds(&script, body->data);
		return buf_take(&script);
	}
	buf_adds(&as_root, as_root_text);
	buf_adds(&as_root, body->data);
	script_set(&script, "as_root", as_root.data);
	buf_adds(&script, sudo_text);
	buf_free(&as_root);
	return buf_take(&script);
}

const char *script_failure_text(int exit_code)
{
	size_t index = (size_t)(exit_code - FIRST_FAILURE_CODE);

	return index < ARRAY_LEN(failures) ? failures[index].text : NULL;
}

void script_file_failure(int exit_code, const char *vm_name, const char *path, struct error *err)
{
	size_t index = (size_t)(exit_code - FIRST_FAILURE_CODE);

	if (index < ARRAY_LEN(failures))
		error_set(err, failures[index].reason, "%s on %s: %s", clip(path, 600), vm_name,
		          failures[index].text);
	else
		error_set(err, REASON_FAILED,
		          "%s on %s: the transfer failed with exit code %d. See the run's "
		          "standard error.",
		          clip(path, 600), vm_name, exit_code);
}
