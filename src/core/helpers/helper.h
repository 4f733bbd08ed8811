/*
 * The service's hold on a helper process. Nothing that a helper sends is trusted. These calls
 * block, and any thread may make them, but one helper belongs to one thread at a time.
 */
#pragma once

#include <sys/types.h>

#include "protocol/message.h"

enum helper_kind {
	HELPER_JUDGE,
	HELPER_SSH,
	HELPER_HTTP,
	HELPER_INGRESS,
	HELPER_GIT,
	HELPER_KIND_COUNT,
};

/* Zero-initialised, it is stopped. */
struct helper {
	enum helper_kind kind;
	pid_t pid; /* a child of the service, so the id stays its own until helper_stop */
	struct message_socket socket;
};

/* Returns once it is confined. most is the longest message to accept from it. */
bool helper_start(struct helper *helper, enum helper_kind kind, size_t most,
                  struct deadline deadline, struct error *err);
/* Kills it, if it runs. */
void helper_stop(struct helper *helper);
/* Whether an idle one is still there: not ended, not stopped by a signal, and silent. */
bool helper_is_usable(const struct helper *helper);

/*
 * Stops it after a wait that ended with result, or with WAIT_READY and a message that made no
 * sense. Fills err with a sentence that says what became of it, and no next step. Returns false.
 */
bool helper_failed(struct helper *helper, enum wait_result result, struct error *err);
/*
 * Sends request and waits for one message, which is valid until the next. False with its error if
 * that is a MESSAGE_FAILURE; false as helper_failed, with pid 0, if there was none.
 */
bool helper_call(struct helper *helper, const struct message *request, struct message *reply,
                 struct deadline deadline, struct error *err);

/* As the service ends: stops the processes from which others are forked. */
void helper_stop_parents(void);
