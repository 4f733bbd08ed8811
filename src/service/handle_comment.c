/* Commenting on a request. */
#include <stdlib.h>

#include "core/approvals/comments.h"
#include "core/policy/order_parse.h"
#include "service/handlers.h"

json_t *answer_approvals_comment(struct call *call, struct error *err)
{
	struct rights rights = call_rights(call);
	char *text;

	if (!note_parse(call->params, "text", &text, err))
		return NULL;
	if (!text) {
		error_set(err, REASON_INVALID, "The comment is empty. Write one.");
		return NULL;
	}

	json_t *request = comment_add(call->service->approvals, &rights,
	                              field_text(call->params, "id"), text, err);

	free(text);
	return request;
}
