/* Who is at the other end of one connection. */
#pragma once

#include "core/inventory/accounts.h"
#include "service/service.h"

struct session {
	LIST_ENTRY(session) link;
	struct service *service;
	uid_t uid;
	struct account *account; /* NULL until the name service has answered */
	struct actor actor;
	struct account *person; /* whom its chat is counted for, in account->agents */
	int64_t looked_up_at;
	/* Calls that wait for that answer, oldest first. */
	struct call **deferred;
	size_t deferred_count;
	STAILQ_HEAD(, judging) judgings; /* oldest first */
};

/*
 * Calls requests_proceed once the caller's name and groups are fresh, keeping the session's calls
 * in order. With requesters, the groups of everyone who waits for approval are fresh too.
 */
void session_identify(struct call *call, bool requesters);
/* Looks up the person of the chat that the call has opened, and then replies with the status. */
void session_open_chat(struct call *call);
void session_visibility(const struct session *session, struct visibility *visibility);
struct rights session_rights(const struct session *session);
