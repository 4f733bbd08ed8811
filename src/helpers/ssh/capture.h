/* A job's output on its way to the service: masked, cut for the record, and digested. */
#pragma once

#include <openssl/types.h>

#include "helpers/ssh/margins.h"
#include "helpers/ssh/recorder.h"
#include "helpers/ssh/recording/recording.h"
#include "helpers/ssh/trailer.h"
#include "protocol/ssh_job.h"

struct capture {
	struct message_socket *service;
	const struct output_plan *plan;
	struct mask_rules *rules;
	struct margins margins;
	struct trailer trailer;
	struct {
		struct recorder recorder; /* its masker is ours */
		struct buf start;         /* what the record has been given */
		EVP_CIPHER_CTX *digest;   /* NULL if the plan has no sameness key */
	} streams[STREAM_COUNT];
	struct buf masked;
	struct buf outbox; /* whole messages, so that a short job's take one write */

	/* For a terminal, this takes the place of standard output's recorder. */
	struct recording *recording;
	bool told_full;
	int64_t started_ms;
	int64_t flush_at_ms; /* when the recording has more to send, or 0 */
};

/* It borrows plan. site is the rules that the plan's run_masks add to. */
void capture_start(struct capture *capture, struct message_socket *service,
                   const struct output_plan *plan, struct mask_rules *site);
/* Next, if standard output is a terminal's. The two after it do nothing otherwise. */
void capture_start_terminal(struct capture *capture, const struct terminal_terms *terminal);
void capture_resize(struct capture *capture, unsigned rows, unsigned columns);
/* Whether a terminal's record can take no more. Its user must then be shown no more. */
bool capture_is_full(const struct capture *capture);
/* False if the keys must not be sent, since what they do could not be recorded. */
bool capture_admit_keys(struct capture *capture, const char *keys, size_t len);
/* This and the next wait while the service is not reading, which slows the command down. */
void capture_take(struct capture *capture, enum stream stream, const char *data, size_t len);
void capture_flush(struct capture *capture);
/* Sends what is left and SSH_ENDED, with the guard's text masked, and frees the capture. */
void capture_end(struct capture *capture, const struct ssh_result *result, bool reusable);
