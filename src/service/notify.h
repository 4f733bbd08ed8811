/* Tells on-call of a request, by the configured command or webhook. It never delays its caller. */
#pragma once

#include "service/service.h"

/* The event that is about a request's last comment. */
#define NOTIFY_COMMENT "approval.comment"

struct notifier *notifier_new(struct service *service);
/* event is "approval.request" or "approval.break_glass". */
void notifier_send(struct notifier *notifier, const char *event, const struct approval *approval);
/* Why the latest delivery by the command or the webhook failed; NULL if it did not. */
const char *notifier_problem(const struct notifier *notifier, enum setting route);
/* Abandons deliveries under way. Called before work_free. */
void notifier_free(struct notifier *notifier);
