/* The key exchange with one server, and why it failed. Nothing here sends a credential. */
#pragma once

#include "helpers/ssh/key_type.h"
#include "helpers/ssh/link.h"
#include "protocol/vm.h"

enum handshake_result {
	HANDSHAKE_DONE,
	HANDSHAKE_FAILED,
	HANDSHAKE_DROPPED, /* closed without a word, as a busy server does */
	HANDSHAKE_BUSY,    /* the server said so */
};

struct handshake {
	struct key_summary host_key;
	bool offered[KEY_TYPE_COUNT]; /* the types of host key that both sides could use */
};

/* Asks for the wanted type of host key (or NULL), and failing that for what ssh would choose. */
enum handshake_result handshake_run(struct link *link, const struct vm *vm,
                                    const struct key_type *wanted, struct handshake *handshake,
                                    struct error *err);
