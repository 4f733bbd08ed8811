/* A private copy of a VM's file, for a person's editor. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum {
	MAX_EDITED_BYTES = 64 * 1024 * 1024
};

struct edit_copy {
	char *directory;
	char *path; /* ends with the file's own name, by which editors choose their mode */
	struct buf original, edited;
	bool is_changed; /* so that it holds someone's work */
};

/* Makes it, empty. Whatever the result, the caller ends with edit_copy_close. */
bool edit_copy_open(struct edit_copy *copy, const char *remote_path, struct error *err);
/* Once the file's content is in it: takes note of that. */
bool edit_copy_note_original(struct edit_copy *copy, struct error *err);
/* Runs VISUAL or EDITOR on this terminal, and reads the result. False if the editor failed. */
bool edit_copy_edit(struct edit_copy *copy, struct error *err);
/* Whether the file had [masked] or the like as its real text. */
bool edit_copy_had_markers(const struct edit_copy *copy);

/* Where the copy belongs. cwd may be NULL. */
struct edit_destination {
	const char *vm, *path, *cwd;
	bool sudo;
	const char *replaces; /* as put takes it */
};

/* Lines on where the work is and how to use it. The caller frees them. */
char *edit_copy_advice(const struct edit_copy *copy, const struct edit_destination *to,
                       bool had_conflict);
/* Notes on disk that a request is to write the copy as it is now. */
void edit_copy_note_request(const struct edit_copy *copy, const char *request);
/* Removes each such copy of the user's whose request wrote it, unless it has been changed since. */
void edit_copies_remove_written(bool (*was_written)(const char *request, void *context),
                                void *context);
/* It stays on disk if it is changed, unless that has been written or given up. */
void edit_copy_close(struct edit_copy *copy, bool is_spent);
