/* The requests about the store as a whole. */
#pragma once

#include "service/call.h"

void handle_backup(struct call *call);
void handle_key_rotate(struct call *call);
