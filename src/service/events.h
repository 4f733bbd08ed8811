/* Pushed events. Each goes only to the subscribers who may see it at that moment. */
#pragma once

#include "service/service.h"

struct box;

struct events *events_new(struct service *service);
/* Ends every subscription. */
void events_free(struct events *events);

void events_run(struct events *events, const struct run *run);
void events_approval(struct events *events, const struct approval *approval);
void events_vm(struct events *events, const struct vm *old, const struct vm *new);
void events_box(struct events *events, const struct box *box, bool removed);
/* about is the VM that the entry concerns, or NULL. */
void events_audit(struct events *events, json_t *entry, const struct vm *about);
/* Something in the status may have changed. */
void events_status(struct events *events);
/* For one session, or for all if only is NULL. */
void events_rights_changed(struct events *events, const struct session *only);

json_t *status_to_json(const struct session *session);
