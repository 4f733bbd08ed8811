/* Stopping one agent's chat. */
#pragma once

#include "core/executor/executor.h"

bool chat_is_stopped(const struct executor *executor, const struct actor *actor);
bool chat_id_is_stopped(const struct executor *executor, const char *chat, const char *user,
                        const char *on_behalf_of);

struct chat_change {
	const char *chat;
	const char *user; /* NULL: whichever account uses that id */
	bool stopped;
	size_t cancelled, withdrawn; /* set by chat_change_apply */
};

/* Stopping also cancels the chat's runs and withdraws its requests. */
bool chat_change_apply(struct executor *executor, struct chat_change *change, const char *by,
                       struct error *err);
