/*
 * The judge's processes. A request gets one to itself at once, so a slow one holds up no other.
 * Callers limit how many they make: orders take turns, and a report's run still holds its session.
 */
#pragma once

#include "core/helpers/helper.h"
#include "protocol/judgement.h"
#include "protocol/mask_spec.h"

struct judge_call {
	struct message request;
	/* Optional: what the request needs. They are sent unless the process has them. */
	const struct site_spec *rules;
	const struct mask_spec *masks;
	size_t most; /* bytes by which the reply may be longer than usual */
	/* Takes a reply of the request's type. False if it makes no sense. */
	bool (*read)(const struct message *reply, void *context);
	void *context;
};

/* It releases the request's fields. */
bool judge_call(const struct judge_call *call, struct error *err);
/* Once no thread can make a call: ends the processes. */
void judge_stop_all(void);
