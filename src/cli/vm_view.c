#include "cli/vm_view.h"

static enum style format_protection(struct buf *out, const json_t *vm, const char *key UNUSED)
{
	bool strict = field_bool(vm, "strict");

	buf_adds(out, strict ? "strict" : "not strict");
	if (!field_is(vm, "policy", "open"))
		buf_addf(out, ", %s", field_text_or(vm, "policy", ""));
	if (field_bool(vm, "allow_sudo"))
		buf_adds(out, ", sudo");
	return strict ? STYLE_PLAIN : STYLE_WARNING;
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

static enum style format_strict(struct buf *out, const json_t *vm, const char *key)
{
	format_switch(out, vm, key);
	if (field_bool(vm, key))
		return STYLE_PLAIN;
	if (field_given(vm, "strict_off_until")) {
		buf_adds(out, " until ");
		format_time(out, vm, "strict_off_until");
	}
	return STYLE_WARNING;
}

static enum style format_sudo(struct buf *out, const json_t *vm, const char *key)
{
	format_switch(out, vm, key);
	if (field_bool(vm, "has_sudo_password"))
		buf_adds(out, ", with a stored password");
	return STYLE_PLAIN;
}

static enum style format_auth(struct buf *out, const json_t *vm, const char *key)
{
	format_value(out, vm, key);
	if (field_bool(vm, "has_certificate"))
		buf_adds(out, ", with a certificate");
	return STYLE_PLAIN;
}

static enum style format_pin(struct buf *out, const json_t *vm, const char *key)
{
	if (!field_given(vm, key)) {
		buf_addf(out, "not pinned; run `sandboxvm vm test %s`",
		         field_text_or(vm, "name", ""));
		return STYLE_WARNING;
	}
	buf_addf(out, "%s %s", field_text_or(vm, "host_key_type", ""), field_text_or(vm, key, ""));
	return STYLE_PLAIN;
}

void vm_view_facts(const json_t *vm)
{
	static const struct field facts[] = {
		{"Account", .key = "account"},
		{"System", .key = "os"},
		{"Kernel", .key = "kernel"},
		{"Runs in", .key = "shell"},
		{"Login shell", .key = "login_shell"},
		{"Packages", .key = "package_manager"},
		{"sudo there", .key = "sudo"},
		{"Tools", .key = "tools"},
		{0},
	};

	view_details(STREAM_OUT, facts, json_object_get(vm, "facts"));
}

void vm_view_details(const json_t *vm)
{
	static const struct field fields[] = {
		{"Name", .key = "name"},
		{"State", .key = "state", .format = format_state},
		{"Last error", .key = "last_error"},
		{"Address", .key = "user", .format = format_address},
		{"Via", .key = "via"},
		{"Tags", .key = "tags"},
		{"Host key", .key = "fingerprint", .format = format_pin},
		{"Credential", .key = "auth", .format = format_auth},
		{"Strict", .key = "strict", .format = format_strict},
		{"Policy", .key = "policy"},
		{"Approvers", .key = "approvers"},
		{"sudo", .key = "allow_sudo", .format = format_sudo},
		{"Spare shells", .key = "spare_shells", .format = format_switch},
		{"Added", .key = "created_at", .format = format_time},
		{"Changed", .key = "updated_at", .format = format_time},
		{"Tested", .key = "tested_at", .format = format_time},
		{0},
	};

	view_details(STREAM_OUT, fields, vm);
	vm_view_facts(vm);
	/* On one line of its own, to be copied. */
	if (field_given(vm, "public_key")) {
		print(STREAM_OUT, STYLE_FAINT, "Public key\n");
		print(STREAM_OUT, STYLE_PLAIN, "%s\n", field_text_or(vm, "public_key", ""));
	}
}
