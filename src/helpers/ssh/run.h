/* One job, from the shell that was claimed for it to its result. */
#pragma once

#include "helpers/ssh/connection.h"
#include "mask/mask.h"
#include "protocol/ssh_messages.h"

/* What lasts from one job to the next. */
struct runner {
	struct message_socket *service;
	int hangup_fd; /* readable when the service is gone */
	struct connection *connection;
	struct vm *vm;
	bool was_warm; /* the connection is older than the job */
	struct mask_rules *site_masks;
};

/* Carries out an SSH_RUN, and answers it. Returns whether the connection can take another. */
bool run_job(struct runner *runner, const struct message *job);
