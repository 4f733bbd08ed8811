/* Copies of audit entries and finished runs for a SIEM, to syslog or a JSON Lines file. */
#pragma once

#include "service/service.h"

struct event_log *event_log_open(struct service *service, struct error *err);
/* Neither waits for the destination. */
void event_log_audit(struct event_log *log, json_t *entry);
void event_log_run(struct event_log *log, const struct run *run);
/* Called after work_free. */
void event_log_close(struct event_log *log);
