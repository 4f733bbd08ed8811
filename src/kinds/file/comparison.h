/* Compares the file that a job found on its VM with what a put would write there. */
#pragma once

#include "core/scheduler/job.h"

enum {
	MOST_COMPARED_BYTES = MAX_INPUT_BYTES,
	/* Of the lines that describe such a file. */
	MOST_PRINTED_OF_FILE = 2 * MOST_COMPARED_BYTES + 48 * 1024,
};

struct comparison {
	char *expected, *leads_to; /* how the VM tells that it is still the same: see put_checks */
	const char *obstacle;      /* why the write would fail now, or NULL */
	char *version;             /* equal on targets that have the very same file */
	struct buf diff;
	bool is_whole; /* the diff shows each new line exactly */
};

/* How much of the file the VM is to print: nothing, if the requester couldn't simply read it. */
size_t comparison_most_bytes(const struct gate_question *question);
/*
 * For the digest of a job whose order is a file_order, with a put's input. take gets the result, or
 * NULL if the VM gave none, and then the job is concluded.
 */
void comparison_start(struct job *job, void (*take)(struct job *job, struct comparison *result));
/* Frees a comparison, as a kind's free_state. */
void comparison_free(void *argument);
