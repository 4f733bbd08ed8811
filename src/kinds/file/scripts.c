/* Reading and writing one file. */
#include "kinds/file/scripts.h"

#include "base/bounds.h"
#include "base/quote.h"
#include "base/text.h"
#include "protocol/marker.h"

enum {
	FIRST_FAILURE_CODE = 80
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
};

static const char read_text[] =
#include "remote/file/read.sh.inc"
	;

static const char put_text[] =
#include "remote/file/put.sh.inc"
	;

static const char overwrite_text[] =
#include "remote/file/overwrite.sh.inc"
	;

/* The result always holds a slash, and never starts like an option. */
static void set_path(struct buf *script, const char *path)
{
	if (!path)
		return;
	buf_adds(script, "path=");
	if (text_starts_with(path, "~/"))
		buf_adds(script, "\"${HOME:-.}\"/");
	else if (*path != '/')
		buf_adds(script, "\"${" SCRIPT_START_VARIABLE ":-${HOME:-.}}\"/");
	shell_quote(script, text_starts_with(path, "~/") ? path + 2 : path);
	buf_addc(script, '\n');
}

/* Sets $bytes and $lines to the size of the margin before the range; part prints from there. */
static void start_early(struct buf *script, const struct file_range *range, struct buf *part)
{
	long long lines = range->tail_lines, bytes = range->tail_bytes;

	buf_adds(script, "bytes=0 lines=0\n");
	if (lines >= 0) {
		/* wc doesn't count a last line that has no newline. */
		buf_addf(script,
		         "lines=$(($(tail -n %lld <\"$path\" | wc -l) + 1 - "
		         "$(tail -c 1 <\"$path\" | wc -l) - %lld))\n"
		         "[ \"$lines\" -gt 0 ] || lines=0\n",
		         lines + MARGIN_LINES_BEFORE, lines);
		buf_addf(part, "tail -n $((lines + %lld))", lines);
	} else if (bytes >= 0) {
		buf_addf(script,
		         "bytes=$(($(tail -c %lld <\"$path\" | wc -c) - %lld))\n"
		         "[ \"$bytes\" -gt 0 ] || bytes=0\n",
		         bytes + MARGIN_BYTES_BEFORE, bytes);
		buf_addf(part, "tail -c $((bytes + %lld))", bytes);
	} else {
		long long offset = range->offset > 0 ? range->offset : 0;

		bytes = offset < MARGIN_BYTES_BEFORE ? offset : MARGIN_BYTES_BEFORE;
		buf_addf(script, "bytes=%lld\n", bytes);
		buf_addf(part, "tail -c +%lld", offset - bytes + 1);
	}
}

static void read_with_margins(struct buf *script, const struct file_range *range)
{
	struct buf part = {0};

	start_early(script, range, &part);
	buf_addf(script, "echo \"$bytes $lines %lld\"\n", (long long)range->length);
	if (range->length >= 0 && range->tail_lines >= 0)
		buf_addf(script,
		         "[ \"$lines\" -eq 0 ] || "
		         "bytes=$(%s <\"$path\" | head -n \"$lines\" | wc -c)\n",
		         part.data);
	if (range->length < 0)
		buf_addf(script, "%s <\"$path\"\n", part.data);
	else /* A pipeline hides tail's status. Above 128 it only means that head had enough. */
		buf_addf(script,
		         "{ code=$({ { %s <\"$path\"; echo $? >&4; } | "
		         "head -c $((bytes + %lld)) >&3; } 4>&1); } 3>&1 || exit\n"
		         "[ \"$code\" -eq 0 ] || [ \"$code\" -gt 128 ]\n",
		         part.data, (long long)range->length + MARGIN_BYTES_AFTER);
	buf_free(&part);
}

bool script_read(struct buf *script, const char *path, const struct file_range *range)
{
	bool is_part = range->offset > 0 || range->length >= 0 || range->tail_bytes >= 0 ||
	               range->tail_lines >= 0;

	set_path(script, path);
	buf_adds(script, read_text);
	if (is_part)
		read_with_margins(script, range);
	else
		buf_adds(script, "cat <\"$path\"\n");
	return is_part;
}

void script_put(struct buf *script, const char *path, size_t size)
{
	set_path(script, path);
	buf_adds(script, "overwrite=");
	shell_quote(script, overwrite_text);
	buf_addf(script, "\nsize=%zu\n%s", size, put_text);
}

void script_file_failure(int exit_code, const char *vm_name, const char *path, struct error *err)
{
	size_t index = (size_t)(exit_code - FIRST_FAILURE_CODE);

	if (index < ARRAY_LEN(failures))
		error_set(err, failures[index].reason, "%.600s on %s: %s", path, vm_name,
		          failures[index].text);
	else
		error_set(err, REASON_FAILED,
		          "%.600s on %s: the transfer failed with exit code %d. See the run's "
		          "standard error.",
		          path, vm_name, exit_code);
}
