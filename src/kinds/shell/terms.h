/* What a shell's order holds, and what is sent for it. */
#pragma once

#include "core/policy/run_kind.h"

#define SHELL_FIELDS(X) \
	X(BOOL, write) \
	X(BOOL, has_command) /* the order's text is a line to run in place of the prompt */ \
	X(TEXT, term) \
	X(INT, rows) \
	X(INT, columns) \
	X(TEXT, nonce) /* makes each order differ, since two terminals can't share a request */

struct shell_order {
	SHELL_FIELDS(ORDER_MEMBER)
};

/* An approval changes nothing about that: only --write asks to go without the guard. */
bool shell_is_guarded(const struct gate_question *question);
void shell_complete_terms(const struct gate_question *question, struct permit_terms *terms);
