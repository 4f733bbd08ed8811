/* Reading and writing one file. */
#include "executor/scripts.h"

#include "base/text.h"
#include "policy/mask.h"
#include "shell/quote.h"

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
#include "executor/script_read.sh.inc"
	;

static const char put_text[] =
#include "executor/script_put.sh.inc"
	;

static const char overwrite_text[] =
#include "executor/script_overwrite.sh.inc"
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

void script_read(struct buf *script, const char *path, const struct file_range *range)
{
	struct buf part = {0};

	set_path(script, path);
	buf_adds(script, read_text);
	if (range->tail_lines >= 0)
		buf_addf(&part, "tail -n %lld", (long long)range->tail_lines);
	else if (range->tail_bytes >= 0)
		buf_addf(&part, "tail -c %lld", (long long)range->tail_bytes);
	else if (range->offset > 0)
		buf_addf(&part, "tail -c +%llu", (unsigned long long)range->offset + 1);

	if (range->length < 0)
		buf_addf(script, "%s <\"$path\"\n", part.len ? part.data : "cat");
	else if (!part.len)
		buf_addf(script, "head -c %lld <\"$path\"\n", (long long)range->length);
	else /* A pipeline hides tail's status. Above 128 it only means that head had enough. */
		buf_addf(
			script,
			"{ code=$({ { %s <\"$path\"; echo $? >&4; } | head -c %lld >&3; } 4>&1); } "
			"3>&1 || exit\n[ \"$code\" -eq 0 ] || [ \"$code\" -gt 128 ]\n",
			part.data, (long long)range->length);
	buf_free(&part);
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
