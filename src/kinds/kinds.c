#include "kinds/kinds.h"

#include "kinds/box/operation.h"
#include "kinds/box/target.h"
#include "kinds/catalog/start.h"
#include "kinds/command/command.h"
#include "kinds/command/lookup.h"
#include "kinds/file/diff.h"
#include "kinds/file/list.h"
#include "kinds/file/put.h"
#include "kinds/forward/forward.h"
#include "kinds/ingress/kind.h"
#include "kinds/install/install.h"
#include "kinds/preview/preview.h"
#include "kinds/probe/probe.h"
#include "kinds/pull/clone.h"
#include "kinds/pull/kind.h"
#include "kinds/runbook/runbook.h"
#include "kinds/script/script.h"
#include "kinds/shell/shell.h"
#include "kinds/workspace/command.h"
#include "kinds/workspace/files.h"
#include "kinds/workspace/host_requests.h"

/* Users see the names in this order. */
static const struct run_kind *const rows[] = {
	&command_kind,       &workspace_command_kind,
	&read_kind,          &workspace_read_kind,
	&clone_read_kind,    &put_kind,
	&workspace_put_kind, &list_kind,
	&lookup_kind,        &probe_kind,
	&install_kind,       &catalog_vm_kind,
	&catalog_cloud_kind, &shell_kind,
	&forward_kind,       &ingress_kind,
	&box_look_kind,      &box_change_kind,
	&box_halt_kind,      &workspace_change_kind,
	&pull_kind,          &host_request_kind,
	&preview_kind,       &script_kind,
	&check_kind,         &diff_kind,
	&runbook_kind,
};

const struct reader *const kinds_readers[] = {&script_reader, &diff_reader, NULL};

struct kinds kinds_table(struct kind_state *state)
{
	return (struct kinds){rows, ARRAY_LEN(rows), &box_target_type, state};
}
