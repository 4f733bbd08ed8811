/* Asking for a tunnel. Its packets are the call's input and output. */
#include <stdlib.h>

#include "base/text.h"
#include "kinds/forward/forward.h"
#include "service/handlers.h"
#include "service/judging.h"

void handle_forward(struct call *call)
{
	struct error err;

	if (!name_check("VM", field_text(call->params, "name"), &err)) {
		call_failf(call, REASON_INVALID, "A tunnel goes through one VM. %s", err.message);
		return;
	}

	struct order *order = forward_order(call->service->config, call->params, &err);

	if (!order) {
		call_fail(call, &err);
		return;
	}

	char *target = xstrdup(field_text(call->params, "name"));

	call_submit(call, order, &(struct strlist){&target, 1});
	free(target);
}
