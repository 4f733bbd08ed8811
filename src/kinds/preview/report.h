/* The hooks by which a preview's run gets its report, which the judge makes. */
#pragma once

#include "core/scheduler/job.h"

/* A preview's job->state. */
struct preview_state {
	bool is_private; /* the record gets no text from the VM */
	bool escalates, has_check;
	struct buf output; /* the command's, unmasked */
	json_t *report;
};

void preview_take_output(struct job *job, const struct buf *output);
void preview_digest(struct job *job, const struct buf *printed);
void preview_free_state(void *argument);
