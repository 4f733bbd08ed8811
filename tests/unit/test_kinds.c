#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "core/policy/order_stored.h"
#include "kinds/file/file.h"
#include "kinds/kinds.h"
#include "kinds/pull/kind.h"

#define SHAPE(type) [ORDER_##type] = {sizeof(ORDER_MEMBER_##type), alignof(ORDER_MEMBER_##type)}

static const struct {
	size_t size, alignment;
} shapes[] = {SHAPE(TEXT), SHAPE(BOOL), SHAPE(INT), SHAPE(SIZE), SHAPE(LIST), SHAPE(JSON)};

static struct kinds kinds;

static size_t round_up(size_t size, size_t alignment)
{
	return (size + alignment - 1) / alignment * alignment;
}

static void every_row_can_face_the_gate(void **state UNUSED)
{
	for (size_t i = 0; i < kinds.count; i++) {
		const struct run_kind *kind = kinds.rows[i];

		assert_true(kind->name && kind->may_ask && kind->check_target && kind->decide);
		if (!kind->waits)
			continue;
		/* Its stored form has only the name, and the approver is shown a verdict. */
		assert_ptr_equal(kinds_find_waiting(&kinds, kind->name), kind);
		assert_true(kind->judge || kind->fixed.why);
	}
}

/* Returns where the last field ends. */
static size_t assert_no_gaps(const struct order_layout *layout, size_t start)
{
	assert_non_null(layout->fields);
	for (const struct order_field *field = layout->fields; field->name; field++) {
		assert_int_equal(field->offset, round_up(start, shapes[field->type].alignment));
		start = field->offset + shapes[field->type].size;
	}
	return start;
}

static void nothing_that_waits_has_a_member_outside_its_list(void **state UNUSED)
{
	size_t end = assert_no_gaps(&order_layout, offsetof(struct order, own) + sizeof(void *));

	assert_int_equal(round_up(end, alignof(struct buf)), offsetof(struct order, input));
	for (size_t i = 0; i < kinds.count; i++) {
		const struct order_layout *own = kinds.rows[i]->own;

		if (own && kinds.rows[i]->waits)
			assert_true(own->size <= round_up(assert_no_gaps(own, 0), alignof(void *)));
	}
}

/* Each field gets a value of its own, so that two with one name would be told apart. */
static void fill(const struct order_layout *layout, void *base, int *serial)
{
	for (const struct order_field *field = layout->fields; field->name; field++) {
		void *member = (char *)base + field->offset;

		++*serial;
		switch (field->type) {
		case ORDER_TEXT:
			*(char **)member = xasprintf("not UTF-8 \xff %d", *serial);
			break;
		case ORDER_BOOL:
			*(bool *)member = true;
			break;
		case ORDER_INT:
			*(int *)member = *serial;
			break;
		case ORDER_SIZE:
			*(int64_t *)member = INT64_C(1) << 40 | *serial;
			break;
		case ORDER_LIST:
			strlist_add(member, field->name);
			break;
		case ORDER_JSON:
			*(json_t **)member = json_pack("{si}", "serial", *serial);
			break;
		}
	}
}

static void assert_same(const struct order_layout *layout, void *first, void *second)
{
	for (const struct order_field *field = layout->fields; field->name; field++) {
		void *a = (char *)first + field->offset, *b = (char *)second + field->offset;

		switch (field->type) {
		case ORDER_TEXT:
			assert_non_null(*(char **)b);
			assert_string_equal(*(char **)a, *(char **)b);
			break;
		case ORDER_BOOL:
		case ORDER_INT:
		case ORDER_SIZE:
			assert_memory_equal(a, b, shapes[field->type].size);
			break;
		case ORDER_LIST:
			assert_true(strlist_has(b, field->name));
			break;
		case ORDER_JSON:
			assert_true(json_equal(*(json_t **)a, *(json_t **)b));
			break;
		}
	}
}

static struct order *load(const char *text, struct actor *actor)
{
	json_t *stored = json_loads(text, JSON_ALLOW_NUL, NULL);
	const struct run_kind *kind = kinds_find_waiting(&kinds, field_text(stored, "kind"));

	assert_non_null(kind);

	struct order *order = order_load(kind, stored);

	if (actor)
		*actor = order_load_actor(stored);
	json_decref(stored);
	return order;
}

static void assert_stored_whole(const struct run_kind *kind)
{
	struct actor asker = {.user = "bot",
	                      .on_behalf_of = "alice",
	                      .chat = "c1",
	                      .scope = "@web",
	                      .trigger = TRIGGER_CHAT};
	struct order *order = order_new(kind, 0);
	struct buf text = {0};
	struct actor actor;
	int serial = 0;

	fill(&order_layout, order, &serial);
	if (kind->own)
		fill(kind->own, order->own, &serial);
	order->has_input = true;
	buf_add(&order->input, "a\0b", 3);

	json_t *stored = order_store(order, &asker);

	json_append(&text, stored);

	struct order *loaded = load(text.data, &actor);

	assert_ptr_equal(loaded->kind, kind);
	assert_same(&order_layout, order, loaded);
	if (kind->own)
		assert_same(kind->own, order->own, loaded->own);
	assert_true(loaded->has_input);
	assert_int_equal(loaded->input.len, 3);
	assert_memory_equal(loaded->input.data, "a\0b", 3);
	assert_string_equal(actor.user, asker.user);
	assert_string_equal(actor.on_behalf_of, asker.on_behalf_of);
	assert_string_equal(actor.chat, asker.chat);
	assert_string_equal(actor.scope, asker.scope);
	assert_int_equal(actor.trigger, asker.trigger);
	actor_clear(&actor);
	order_free(loaded);
	order_free(order);
	json_decref(stored);
	buf_free(&text);
}

static void every_field_of_every_waiting_kind_comes_back(void **state UNUSED)
{
	for (size_t i = 0; i < kinds.count; i++)
		if (kinds.rows[i]->waits)
			assert_stored_whole(kinds.rows[i]);
}

/* Requests wait across upgrades, so these names can't change. */
static void the_released_names_are_still_read(void **state UNUSED)
{
	struct order *put =
		load("{\"kind\": \"put\", \"text\": \"put f\", \"script\": \"s\", "
	             "\"path\": \"f\", \"input\": \"\", \"allow_markers\": true, "
	             "\"timeout_seconds\": 7, \"timeout_asked\": true, \"parallel\": 2, "
	             "\"stop_on_failure\": true}",
	             NULL);
	struct order *read = load("{\"kind\": \"read\", \"has_margins\": true}", NULL);
	struct order *shell = load("{\"kind\": \"shell\", \"streamed\": true}", NULL);
	struct order *pull = load("{\"kind\": \"pull_request\", \"in_workspace\": true, "
	                          "\"terms\": {\"branch\": \"fix\"}}",
	                          NULL);
	struct order *host =
		load("{\"kind\": \"network\", \"terms\": {\"host\": \"a.test\"}}", NULL);
	const struct file_order *put_file = put->own, *read_file = read->own;
	json_t *stored_again = order_store(host, &(struct actor){0});

	assert_string_equal(put->text, "put f");
	assert_string_equal(put->script, "s");
	assert_string_equal(put_file->path, "f");
	assert_true(put->has_input && put->allow_markers);
	assert_true(put->timeout_asked && put->stop_on_failure);
	assert_int_equal(put->timeout_seconds, 7);
	assert_int_equal(put->parallel, 2);
	assert_true(read_file->has_margins);
	assert_false(read->has_input);
	assert_true(shell->streamed);
	assert_true(field_is(pull_order_terms(pull), "branch", "fix"));
	assert_true(field_is(json_object_get(stored_again, "terms"), "host", "a.test"));
	json_decref(stored_again);
	order_free(put);
	order_free(read);
	order_free(shell);
	order_free(pull);
	order_free(host);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_row_can_face_the_gate),
		cmocka_unit_test(nothing_that_waits_has_a_member_outside_its_list),
		cmocka_unit_test(every_field_of_every_waiting_kind_comes_back),
		cmocka_unit_test(the_released_names_are_still_read),
	};

	kinds = kinds_table(NULL);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
