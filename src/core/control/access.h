/* Changes to scopes and grants: stored and audited first, then applied to what depends on them. */
#pragma once

#include "core/control/control.h"

struct scope_change {
	struct scope *scope;      /* as it should be */
	const struct buf *secret; /* NULL keeps the stored one */
	bool stops_runs;
};

/* Takes over the scope either way. */
bool control_save_scope(struct control *control, struct scope_change change, const char *user,
                        const char *action, struct error *err);
bool control_delete_scope(struct control *control, const struct scope *scope, const char *user,
                          struct error *err);
/* On success it takes over the contents of grant. */
bool control_save_grant(struct control *control, struct grant *grant, const char *user,
                        struct error *err);
bool control_delete_grant(struct control *control, struct grant *grant, const char *user,
                          struct error *err);
