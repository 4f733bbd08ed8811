/* The one decision: whether this actor may have this order carried out on this VM. */
#pragma once

#include "core/policy/gate_question.h"
#include "core/policy/permit.h"

/* In rising order of restriction. */
enum gate_action {
	GATE_RUN,
	GATE_HOLD,
	GATE_REFUSE,
};

/* Fills why unless the answer is GATE_RUN. For GATE_HOLD its message is the bare cause. */
enum gate_action gate_decide(const struct gate_question *question, struct error *why);
/* Writes out all that would be sent, decides again, and gives a permit for it only on GATE_RUN. */
struct permit *gate_permit(const struct gate_question *question, struct error *why);
