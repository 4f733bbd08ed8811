#include "client/present/standing.h"

#include "client/present/format.h"

bool approval_is_for_runbook(const json_t *approval)
{
	return field_is(approval, "kind", "runbook");
}

enum tone format_standing(struct buf *out, const json_t *approval, const char *key UNUSED)
{
	if (!field_given(approval, "standing"))
		return TONE_PLAIN;
	if (!field_is(approval, "standing", "active")) {
		format_sentence(out, "ended: {standing_message}", approval);
		return TONE_FAINT;
	}
	if (approval_is_for_runbook(approval)) {
		buf_adds(out, "until it is removed");
	} else {
		buf_adds(out, "until ");
		format_time(out, approval, "standing_until");
	}
	return TONE_GOOD;
}

enum tone format_runbook_state(struct buf *out, const json_t *runbook, const char *key)
{
	if (field_is(runbook, key, "active")) {
		buf_adds(out, "active");
		return TONE_GOOD;
	}
	if (field_is(runbook, key, "pending")) {
		format_sentence(out, "pending ({pending_request})", runbook);
		return TONE_WARNING;
	}
	format_sentence(out, "ended: {message}", runbook);
	return TONE_BAD;
}

enum tone format_param_names(struct buf *out, const json_t *runbook, const char *key)
{
	const json_t *param;
	size_t i;

	json_array_foreach (json_object_get(runbook, key), i, param)
		buf_addf(out, "%s%s", i ? ", " : "", field_text_or(param, "name", ""));
	return TONE_PLAIN;
}

enum tone format_grantees(struct buf *out, const json_t *terms, const char *key)
{
	format_value(out, terms, key);
	if (field_bool(terms, "agents"))
		buf_adds(out, ", and their agents");
	return TONE_PLAIN;
}

static void present_params(const json_t *params, struct sheet *sheet)
{
	const json_t *param;
	size_t i;

	json_array_foreach (params, i, param)
		sheet_addf(sheet, i ? "" : "Parameters", TONE_STRONG, "%s matches %s",
		           field_text_or(param, "name", ""), field_text_or(param, "pattern", ""));
	json_array_foreach (params, i, param)
		if (field_given(param, "warning"))
			sheet_addf(sheet, "Warning", TONE_WARNING, "%s admits %s",
			           field_text_or(param, "name", ""), field_text(param, "warning"));
}

void runbook_request_present(const json_t *approval, struct sheet *sheet)
{
	static const struct field fields[] = {
		{"Who may run it", .key = "to", .format = format_grantees}, {0}};
	const json_t *terms = json_object_get(approval, "runbook_terms");

	sheet_addf(sheet, "Runbook", TONE_WARNING, "%s (once approved, it runs unasked)",
	           field_text_or(approval, "runbook", ""));
	sheet_add_fields(sheet, fields, terms);
	present_params(json_object_get(terms, "params"), sheet);
}

static enum tone format_if_any(struct buf *out, const json_t *runbook, const char *key)
{
	return field_int(runbook, key, 0) ? format_value(out, runbook, key) : TONE_PLAIN;
}

static const struct field runbook_fields[] = {
	{"Runbook", .key = "name"},
	{"State", .key = "state", .format = format_runbook_state},
	{"Purpose", .key = "justification"},
	{"Who may run it", .key = "to", .format = format_grantees},
	{"VMs", .key = "targets"},
	{"Directory", .key = "cwd"},
	{"Time limit", .key = "timeout_seconds", .format = format_seconds},
	{"Most at once", .key = "parallel", .format = format_if_any},
	{"Stop on failure", .key = "stop_on_failure", .format = format_if_true},
	{"Author", .key = "author"},
	{"Approval", .key = "approval"},
	{"Approved by", .key = "approved_by"},
	{"Approved", .key = "approved_at", .format = format_time},
	{0},
};

void runbook_present(const json_t *runbook, struct sheet *sheet)
{
	struct exact_command exact = {0};

	sheet_add_fields(sheet, runbook_fields, runbook);
	present_params(json_object_get(runbook, "params"), sheet);
	exact_text_read(&exact.command, runbook, "command", NULL);
	sheet->command(sheet, &exact);
	exact_text_free(&exact.command);
}
