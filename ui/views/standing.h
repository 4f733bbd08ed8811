/* The views of approvals that outlast their runs. */
#pragma once

#include "ui/app.h"

/* standing.c */
void standing_open(struct view *view);
void standing_revoke_chosen(struct view *view);
bool standing_is_active(struct view *view);

/* runbooks.c */
void runbooks_open(struct view *view);
void runbook_show(struct view *view);
void runbook_show_request(struct view *view);
void runbook_show_runs(struct view *view);
void runbook_ask_again(struct view *view);
void runbook_remove_chosen(struct view *view);
bool runbook_can_run(struct view *view);
bool runbook_can_be_asked_again(struct view *view);

/* runbook_forms.c */
void runbook_add(struct view *view);
void runbook_edit(struct view *view);
void runbook_run(struct view *view);
