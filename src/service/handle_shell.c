/* Requests that open a shell. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "kinds/shell/shell.h"
#include "service/handlers.h"
#include "service/judging.h"

static void open_shell(struct call *call, const char *name, bool in_box)
{
	struct error err;

	if (!name_check(in_box ? "sandbox" : "VM", name, &err)) {
		call_fail(call, &err);
		return;
	}

	struct order *order = shell_order(call->service->config, in_box, call->params, &err);
	char *target = xasprintf("%s%s", in_box ? BOX_PREFIX : "", name);

	if (order)
		call_submit(call, order, &(struct strlist){&target, 1});
	else
		call_fail(call, &err);
	free(target);
}

void handle_shell(struct call *call)
{
	const char *target = field_text(call->params, "name");

	if (strpbrk(target, "@,"))
		call_failf(call, REASON_INVALID, "A shell opens on one VM. Name it.");
	else if (text_starts_with(target, BOX_PREFIX))
		open_shell(call, target + strlen(BOX_PREFIX), true);
	else
		open_shell(call, target, false);
}

void handle_box_shell(struct call *call)
{
	open_shell(call, field_text(call->params, "name"), true);
}
