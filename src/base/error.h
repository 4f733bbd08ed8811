/* A function that can fail returns false or NULL and fills the caller's struct error. */
#pragma once

#include <stdbool.h>

#include "base/alloc.h"

enum exit_code {
	EXIT_DONE = 0,
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
	EXIT_WAITING = 75,
	EXIT_REFUSED = 77,
	EXIT_TIMEOUT = 124,
	EXIT_EXEC_FAILED = 125,
	EXIT_SSH = 255,
};

/* The names are public: scripts match on them. */
#define REASONS(X) \
	X(PERMISSION_DENIED, "permission_denied", EXIT_REFUSED) \
	X(TOOLS_DISABLED, "tools_disabled", EXIT_REFUSED) \
	X(VM_NOT_FOUND, "vm_not_found", EXIT_REFUSED) \
	X(VM_DISABLED, "vm_disabled", EXIT_REFUSED) \
	X(VM_CHANGED, "vm_changed", EXIT_REFUSED) \
	X(NOT_TESTED, "not_tested", EXIT_REFUSED) \
	X(HOST_KEY_UNCONFIRMED, "host_key_unconfirmed", EXIT_WAITING) \
	X(HOST_KEY_MISMATCH, "host_key_mismatch", EXIT_SSH) \
	X(AUTH_FAILED, "auth_failed", EXIT_SSH) \
	X(CONNECT_FAILED, "connect_failed", EXIT_SSH) \
	X(CONNECTION_LOST, "connection_lost", EXIT_SSH) \
	X(NEEDS_APPROVAL, "needs_approval", EXIT_WAITING) \
	X(READ_ONLY, "read_only", EXIT_REFUSED) \
	X(SUDO_NOT_ALLOWED, "sudo_not_allowed", EXIT_REFUSED) \
	X(CATALOG_ONLY, "catalog_only", EXIT_REFUSED) \
	X(FORBIDDEN, "forbidden", EXIT_REFUSED) \
	X(CHAT_STOPPED, "chat_stopped", EXIT_REFUSED) \
	X(TOOL_MISSING, "tool_missing", EXIT_FAILED) \
	X(SELF_APPROVAL, "self_approval", EXIT_REFUSED) \
	X(NOT_PENDING, "not_pending", EXIT_FAILED) \
	X(DENIED, "denied", EXIT_REFUSED) \
	X(EXPIRED, "expired", EXIT_REFUSED) \
	X(CANCELLED, "cancelled", EXIT_FAILED) \
	X(INTERRUPTED, "interrupted", EXIT_FAILED) \
	X(TIMEOUT, "timeout", EXIT_TIMEOUT) \
	X(NOT_FOUND, "not_found", EXIT_FAILED) \
	X(CONFLICT, "conflict", EXIT_FAILED) \
	X(INVALID, "invalid", EXIT_USAGE) \
	X(TOO_LARGE, "too_large", EXIT_USAGE) \
	X(BUSY, "busy", EXIT_FAILED) \
	X(QUOTA_EXCEEDED, "quota_exceeded", EXIT_FAILED) \
	X(STORE_FAILED, "store_failed", EXIT_FAILED) \
	X(CHAIN_BROKEN, "chain_broken", EXIT_FAILED) \
	X(SERVICE_UNAVAILABLE, "service_unavailable", EXIT_FAILED) \
	X(FAILED, "failed", EXIT_FAILED)

enum reason {
	REASON_NONE,
#define X(id, name, exit_code) REASON_##id,
	REASONS(X)
#undef X
};

/* The message names the cause and the next step. It may quote outside text: escape it to show it.
 */
struct error {
	enum reason reason;
	char message[1024];
};

void error_set(struct error *err, enum reason reason, const char *format, ...) PRINTF_LIKE(3, 4);
/* Fills err and is false. The arguments may quote err->message, to add context. */
#define failure(err, ...) (error_set(err, __VA_ARGS__), always_false())
static inline bool always_false(void)
{
	return false;
}

/* NULL for REASON_NONE. */
const char *reason_name(enum reason reason);
/* NULL gives REASON_NONE, and a name from a later version REASON_FAILED. */
enum reason reason_from_name(const char *name);
enum exit_code reason_exit_code(enum reason reason);
/* Whether a run that ends for this reason was stopped from outside, and did not fail by itself. */
bool reason_is_stop(enum reason reason);
