#include "core/policy/order.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "core/policy/run_kind.h"

ORDER_LAYOUT(order, ORDER_FIELDS);

struct order *order_new(const struct run_kind *kind, int timeout_seconds)
{
	struct order *order = xmalloc(sizeof(*order));

	*order = (struct order){
		.kind = kind, .timeout_seconds = timeout_seconds, .input = SECRET_BUF};
	if (kind->own)
		order->own = xcalloc(1, kind->own->size);
	return order;
}

static void clear_fields(const struct order_layout *layout, void *base)
{
	for (const struct order_field *field = layout->fields; field && field->name; field++) {
		void *member = (char *)base + field->offset;

		switch (field->type) {
		case ORDER_TEXT:
			free_wiped(*(char **)member);
			break;
		case ORDER_LIST:
			strlist_free(member);
			break;
		case ORDER_JSON:
			json_decref(*(json_t **)member);
			break;
		case ORDER_BOOL:
		case ORDER_INT:
		case ORDER_SIZE:
			break;
		}
	}
}

void order_free(struct order *order)
{
	if (!order)
		return;
	if (order->own)
		clear_fields(order->kind->own, order->own);
	free(order->own);
	clear_fields(&order_layout, order);
	buf_free(&order->input);
	free(order->justification);
	free(order->runbook_version);
	free(order->held_because);
	json_decref(order->findings);
	order_free(order->check_order);
	free(order->refusal);
	for (size_t i = 0; i < ARRAY_LEN(order->judgements); i++)
		judgement_free(&order->judgements[i]);
	summary_clear(&order->summary);
	strlist_free(&order->causes);
	strlist_free(&order->masked_causes);
	free(order);
}

const char *order_cwd(const struct order *order, const char *target)
{
	return field_text_or(order->cwds, target, order->cwd);
}

int64_t order_input_bytes(const struct order *order)
{
	return order->spooled_bytes + (int64_t)order->input.len;
}

void order_set_refusal(struct order *order, const struct error *why)
{
	if (!order->refusal)
		order->refusal = memcpy(xmalloc(sizeof(*why)), why, sizeof(*why));
}
