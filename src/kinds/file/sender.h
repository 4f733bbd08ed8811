/* Feeds a job from an upload, at the pace of its VM. */
#pragma once

#include "core/scheduler/job.h"
#include "kinds/file/cipher_file.h"

struct sender;

/* For a job that is about to start. It takes over spool, also if it fails. */
struct sender *sender_start(struct job *job, struct cipher_file *spool, struct error *err);
/* Frees a sender, as a kind's free_state. */
void sender_free(void *argument);
