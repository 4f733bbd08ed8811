/* A call that is sent a terminal's recording, from the store alone, so that it slows no job. */
#pragma once

#include "service/service.h"

/* Takes over run, which the caller may see. */
void replay_start(struct call *call, struct run *run);
void replays_end_all(struct service *service);

/* Whether the run is a terminal's that is yet to end. */
bool is_open_terminal(const struct service *service, const struct run *run);
/* If it is, the audit log gains the caller's action on it. */
bool audit_open_terminal(const struct call *call, const struct run *run, const char *action,
                         struct error *err);
