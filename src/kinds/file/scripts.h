/* The POSIX shell text that reads and writes a file. Each appends to script. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/error.h"

/* Part of a file; -1 leaves a field out. At most one of offset, tail_bytes and tail_lines is set.
 */
struct file_range {
	int64_t offset, length, tail_bytes, tail_lines;
};

/* A NULL path means that the script has set $path. True: the output has margins. */
bool script_read(struct buf *script, const char *path, const struct file_range *range);

#define EXPECTS_NO_FILE "missing -"

struct put_checks {
	const char *sha256; /* optional: of the input */
	/* Optional: "STATE DIGEST" of the file that is replaced, as script/find.sh has them. */
	const char *expected;
	const char *leads_to; /* optional: as in struct found_place */
	size_t most_printed;  /* of that file */
};

/*
 * These three are for a script that has set $path. The first writes its input there as `cat >`
 * would, but only once all size bytes have arrived. With checks, it prints lines for found_read
 * and found_read_place, as the second does.
 */
void script_put(struct buf *script, size_t size, const struct put_checks *checks);
void script_look(struct buf *script, size_t most_printed);
/* prefix may be NULL. */
void script_list(struct buf *script, const char *prefix);
/* A whole script that sets $path and runs body, as root if sudo is set. The caller frees it. */
char *script_for_path(const char *path, bool sudo, const struct buf *body);
/* That of a conflict, if the exit code shows that the file is not the expected one. */
int script_put_code(int exit_code, const char *expected);
/* What an exit code of any of these says of the file, or NULL. */
const char *script_failure_text(int exit_code);
/* Explains a non-zero exit code of any of these. */
void script_file_failure(int exit_code, const char *vm_name, const char *path, struct error *err);
