/* The one directory that guarded code can write in. It is gone when the run is. */
#pragma once

#include "remote/guard/runtime.h"

struct scratch {
	int fd; /* negative if the VM has no room for one */
	char path[128];
	long limit; /* bytes */
	long free_at_start;
	long files; /* made or opened for writing so far */
	bool has_memory_files;
};

extern struct scratch scratch;

/* In the first of the usual places that has room. */
void scratch_make(struct scratch *directory);
/* Nothing may be using it any more. */
void scratch_remove(struct scratch *directory);

/* Whether path, which is absolute and has no links, is inside it. */
bool scratch_holds(const char *path);
/* These stop the run if it is over a limit. */
void scratch_note_file(void);
bool scratch_admits(long bytes);
void scratch_check(void);
/* If its files take over half of a limit. Returns whether it removed any. */
bool scratch_empty_if_crowded(void);
/* Forgets what other programs have written to its disk. */
void scratch_start_afresh(void);
