/* The two ways to deliver a notification. Each blocks, so it runs on a thread of its own. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "base/strlist.h"

/* Both give up after a time limit, or soon after *abandon turns true. */
bool notify_by_command(const struct strlist *words, const char *json, const atomic_bool *abandon,
                       struct error *err);
bool notify_by_webhook(const char *url, const char *json, const atomic_bool *abandon,
                       struct error *err);

/* From the main thread, before the first webhook. */
void notify_prepare_webhooks(void);
