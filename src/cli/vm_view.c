#include "cli/vm_view.h"

#include "client/present/vm.h"

static enum tone format_protection(struct buf *out, const json_t *vm, const char *key UNUSED)
{
	bool strict = field_bool(vm, "strict");

	buf_adds(out, strict ? "strict" : "not strict");
	if (!field_is(vm, "policy", "open"))
		buf_addf(out, ", %s", field_text_or(vm, "policy", ""));
	if (field_bool(vm, "allow_sudo"))
		buf_adds(out, ", sudo");
	return strict ? TONE_PLAIN : TONE_WARNING;
}

const struct field vm_columns[] = {
	{"NAME", .key = "name"},
	{"STATE", .key = "state", .format = format_state},
	{"ADDRESS", .key = "user", .format = format_address, .elastic = true},
	{"VIA", .key = "via", .spare = 2},
	{"PROTECTION", .format = format_protection, .spare = 1},
	{"TAGS", .key = "tags", .elastic = true},
	{0},
};

void vm_view_facts(const json_t *vm)
{

	view_details(STREAM_OUT, vm_fact_fields, json_object_get(vm, "facts"));
}

void vm_view_details(const json_t *vm)
{

	view_details(STREAM_OUT, vm_fields, vm);
	vm_view_facts(vm);
	/* On one line of its own, to be copied. */
	if (field_given(vm, "public_key")) {
		print(STREAM_OUT, TONE_FAINT, "Public key\n");
		print(STREAM_OUT, TONE_PLAIN, "%s\n", field_text_or(vm, "public_key", ""));
	}
}
