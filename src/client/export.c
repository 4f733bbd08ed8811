#include "client/export.h"

#include <csv.h>
#include <string.h>

#include "base/text.h"

/* Columns are only ever added, at the end. */
static const char *const columns[] = {
	[EXPORT_RUNS] = "id,created_at,vm,user,on_behalf_of,trigger,chat,kind,command,status,"
			"reason,message,exit_code,signal,duration_ms,verdict,why,destructive,"
			"justification,approval,approved_by,break_glass,host,port,account,"
			"fingerprint,timeout_seconds,input_bytes,input_sha256,may_be_running,"
			"started_at,finished_at,masked,redacted,stdout_bytes,stderr_bytes,"
			"stdout_truncated,stderr_truncated,stdout_lossy,stderr_lossy,stdout,stderr,"
			"credential,never_started,stdout_cut,stderr_cut,output_set,output_group,"
			"approval_state,approved_run,guarded,stopped,fleet,cwd,ticket,tunnel,"
			"diff,stdout_sha256,"
			"runbook,repeat,follow",
	[EXPORT_APPROVALS] =
		"id,created_at,state,kind,targets,command,verdict,why,requested_by,"
		"on_behalf_of,trigger,chat,justification,required,decisions,runs,"
		"message,break_glass,needs_review,timeout_seconds,parallel,"
		"stop_on_failure,input_bytes,target_details,expires_at,closed_at,redacted,"
		"cwd,ticket,comments,diff,input_sha256,"
		"runbook,standing,standing_until,standing_message,pause_seconds,check_command,"
		"runbook_terms",
	[EXPORT_AUDIT] = "id,created_at,action,user,target,old,new",
};

static void add_json_escape(struct buf *out, uint32_t codepoint)
{
	if (codepoint < 0x10000) {
		buf_addf(out, "\\u%04x", codepoint);
		return;
	}
	codepoint -= 0x10000;
	buf_addf(out, "\\u%04x\\u%04x", 0xd800 + (codepoint >> 10), 0xdc00 + (codepoint & 0x3ff));
}

void export_json(struct buf *out, const json_t *value)
{
	struct buf plain = {0};
	size_t copied = 0;

	json_append(&plain, value);
	for (size_t at = 0; at < plain.len;) {
		/* Jansson has escaped everything below the space. */
		if ((unsigned char)plain.data[at] < 0x7f) {
			at++;
			continue;
		}

		uint32_t codepoint = 0xfffd;
		size_t size = utf8_decode(plain.data + at, plain.len - at, &codepoint);
		size_t next = at + (size ? size : 1);

		if (!size || codepoint_is_hidden(codepoint)) {
			buf_add(out, plain.data + copied, at - copied);
			add_json_escape(out, codepoint);
			copied = next;
		}
		at = next;
	}
	buf_add(out, buf_str(&plain) + copied, plain.len - copied);
	buf_free(&plain);
}

void export_json_line(struct buf *out, const json_t *value)
{
	export_json(out, value);
	buf_addc(out, '\n');
}

static bool could_be_formula(const char *text)
{
	/* Some spreadsheets take the full-width forms too. */
	static const char *const starts[] = {"=",      "+",      "-",      "@",
	                                     "\uff1d", "\uff0b", "\uff0d", "\uff20"};

	if (*text == '\t')
		return true;
	text += strspn(text, " \t\n");
	for (size_t i = 0; i < ARRAY_LEN(starts); i++)
		if (text_starts_with(text, starts[i]))
			return true;
	return false;
}

/* A list of names or numbers reads as words; any other structure stays JSON. */
static void add_plain(struct buf *out, const json_t *value)
{
	bool words = json_is_array(value) && !json_is_object(json_array_get(value, 0));

	for (size_t i = 0; i < (words ? json_array_size(value) : 1); i++) {
		const json_t *item = words ? json_array_get(value, i) : value;

		if (i)
			buf_addc(out, ' ');
		if (json_is_string(item))
			buf_add(out, json_string_value(item), json_string_length(item));
		else if (item && !json_is_null(item))
			json_append(out, item);
	}
}

void export_csv_cell(struct buf *out, const json_t *value)
{
	struct buf plain = {0}, visible = {0}, cell = {0};

	add_plain(&plain, value);
	text_escape(&visible, plain.data, plain.len, ESCAPE_KEEP_LINES);
	if (!json_is_number(value) && could_be_formula(buf_str(&visible)))
		buf_addc(&cell, '\'');
	buf_add(&cell, visible.data, visible.len);
	if (strpbrk(buf_str(&cell), "\",;\t\n ")) {
		size_t size = csv_write(NULL, 0, cell.data, cell.len);

		csv_write(buf_reserve(out, size), size, cell.data, cell.len);
		buf_advance(out, size);
	} else {
		buf_add(out, cell.data, cell.len);
	}
	buf_free(&cell);
	buf_free(&plain);
	buf_free(&visible);
}

const char *export_begin(const struct exporter *exporter, json_t *params, struct buf *out)
{
	if (exporter->format == EXPORT_CSV)
		buf_addf(out, "%s\r\n", columns[exporter->kind]);
	if (exporter->kind == EXPORT_APPROVALS) {
		set_bool(params, "all", true);
		return "approvals.list";
	}
	set_bool(params, "count", true);
	if (exporter->kind == EXPORT_AUDIT)
		return "audit.list";
	set_bool(params, "with_output", true);
	return "runs.list";
}

void export_item(struct exporter *exporter, const json_t *item, struct buf *out)
{
	if (!field_given(item, "id")) {
		exporter->total = field_int(item, "total", exporter->total);
		return;
	}
	exporter->written++;
	if (exporter->format == EXPORT_JSONL) {
		json_t *record = json_copy((json_t *)item);

		/* That is about its reader, and no part of the record. */
		json_object_del(record, "can_decide");
		export_json_line(out, record);
		json_decref(record);
		return;
	}
	for (const char *name = columns[exporter->kind];; name++) {
		size_t len = strcspn(name, ",");

		export_csv_cell(out, json_object_getn(item, name, len));
		name += len;
		if (!*name)
			break;
		buf_addc(out, ',');
	}
	buf_adds(out, "\r\n");
}
