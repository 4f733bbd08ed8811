/* Stopping one agent's chat. */
#pragma once

#include "core/inventory/inventory.h"

bool chat_is_stopped(const struct inventory *inventory, const struct actor *actor);
bool chat_id_is_stopped(const struct inventory *inventory, const char *chat, const char *user,
                        const char *on_behalf_of);

struct chat_change {
	const char *chat;
	const char *user; /* NULL: whichever account uses that id */
	bool stopped;
	size_t cancelled, withdrawn; /* its runs and its requests, once it is stopped */
};

bool chat_change_covers(const struct chat_change *change, const char *chat, const char *user,
                        const char *on_behalf_of);
bool chat_change_save(struct inventory *inventory, const struct chat_change *change, const char *by,
                      struct error *err);
