/* The two ways to deliver a notification. Each blocks, so it runs on a thread of its own. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

/* Both give up after a time limit, or soon after cancel_fd becomes readable. */
bool notify_by_command(const struct strlist *words, const char *json, int cancel_fd,
                       struct error *err);
bool notify_by_webhook(const char *url, const char *json, int cancel_fd, struct error *err);
