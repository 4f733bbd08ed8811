/* The key exchange with one server, and why it failed. Nothing here sends a credential. */
#pragma once

#include "helpers/ssh/key_type.h"
#include "helpers/ssh/link.h"
#include "protocol/ssh_messages.h"

/* Asks for the wanted type of host key (or NULL), and failing that for what ssh would choose. */
void handshake_run(struct link *link, const struct vm *vm, const struct key_type *wanted,
                   struct ssh_greeting *greeting);
