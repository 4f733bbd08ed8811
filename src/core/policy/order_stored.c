#include "core/policy/order_stored.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"

static void store_field(json_t *stored, const struct order_field *field, const void *member)
{
	switch (field->type) {
	case ORDER_TEXT: {
		const char *text = *(char *const *)member;

		if (text)
			set_bytes(stored, field->name, text, strlen(text));
		break;
	}
	case ORDER_BOOL:
		set_bool(stored, field->name, *(const bool *)member);
		break;
	case ORDER_INT:
		set_int(stored, field->name, *(const int *)member);
		break;
	case ORDER_SIZE:
		set_int(stored, field->name, *(const int64_t *)member);
		break;
	case ORDER_LIST:
		set_list(stored, field->name, member);
		break;
	case ORDER_JSON:
		json_object_set(stored, field->name, *(json_t *const *)member);
		break;
	}
}

/* A field that the form lacks stays zero. */
static void load_field(const json_t *stored, const struct order_field *field, void *member)
{
	struct buf text = SECRET_BUF;

	switch (field->type) {
	case ORDER_TEXT:
		if (field_bytes(stored, field->name, &text))
			*(char **)member = buf_take(&text);
		break;
	case ORDER_BOOL:
		*(bool *)member = field_bool(stored, field->name);
		break;
	case ORDER_INT:
		*(int *)member = (int)field_int(stored, field->name, 0);
		break;
	case ORDER_SIZE:
		*(int64_t *)member = field_int(stored, field->name, 0);
		break;
	case ORDER_LIST:
		field_list(stored, field->name, member);
		break;
	case ORDER_JSON:
		*(json_t **)member = json_deep_copy(json_object_get(stored, field->name));
		break;
	}
}

static void store_fields(json_t *stored, const struct order_layout *layout, const void *base)
{
	for (const struct order_field *field = layout->fields; field->name; field++)
		store_field(stored, field, (const char *)base + field->offset);
}

static void load_fields(const json_t *stored, const struct order_layout *layout, void *base)
{
	for (const struct order_field *field = layout->fields; field->name; field++)
		load_field(stored, field, (char *)base + field->offset);
}

json_t *order_store(const struct order *order, const struct actor *actor)
{
	json_t *stored = json_object();

	set_text(stored, "kind", order->kind->name);
	store_fields(stored, &order_layout, order);
	if (order->own)
		store_fields(stored, order->kind->own, order->own);
	if (order->has_input)
		set_bytes(stored, "input", order->input.data, order->input.len);
	set_text(stored, "user", actor->user);
	set_text(stored, "on_behalf_of", actor->on_behalf_of);
	set_text(stored, "chat", actor->chat);
	set_text(stored, "scope", actor->scope);
	set_text(stored, "trigger", trigger_names[actor->trigger]);
	return stored;
}

struct order *order_load(const struct run_kind *kind, const json_t *stored)
{
	struct order *order = order_new(kind, 0);

	load_fields(stored, &order_layout, order);
	if (order->own)
		load_fields(stored, kind->own, order->own);
	order->findings = json_deep_copy(json_object_get(stored, STORED_FINDINGS));
	order->has_input = field_bytes(stored, "input", &order->input);
	return order;
}

struct actor order_load_actor(const json_t *stored)
{
	int trigger =
		text_index(field_text(stored, "trigger"), trigger_names, ARRAY_LEN(trigger_names));

	return (struct actor){
		.user = xstrdup(field_text(stored, "user")),
		.on_behalf_of = xstrdup(field_text(stored, "on_behalf_of")),
		.chat = xstrdup(field_text(stored, "chat")),
		.scope = xstrdup(field_text(stored, "scope")),
		.trigger = (enum trigger)trigger,
	};
}
