/* Finds out whether a VM still lets us in, by logging in afresh. It runs nothing there. */
#pragma once

#include "base/bounds.h"
#include "base/error.h"
#include "protocol/credential.h"
#include "protocol/vm.h"

enum login_answer {
	LOGIN_ACCEPTED,
	LOGIN_TURNED_DOWN, /* by the VM or a jump host, or one of them is not the one pinned */
	LOGIN_UNANSWERED,
};

struct login_check {
	struct vm *route[MAX_JUMP_HOSTS + 1];
	struct credential credentials[MAX_JUMP_HOSTS + 1];
	size_t route_len;
	int cancel_fd;

	enum login_answer answer;
	struct error error;
};

/* Blocks, and wipes the credentials. */
void login_check_run(struct login_check *check);
