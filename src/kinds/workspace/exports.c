#include "kinds/workspace/exports.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/json.h"
#include "base/script.h"
#include "base/text.h"
#include "kinds/box/operation.h"
#include "kinds/file/file.h"
#include "kinds/workspace/files.h"

enum {
	MAX_EXPORT_MIB = 512,
	MAX_EXPORT_BYTES = MAX_EXPORT_MIB * 1024 * 1024,
	MAX_EXPORTS = 200,
	EXIT_TOO_LARGE = 79,
};

static const char export_text[] =
#include "remote/workspace/export.sh.inc"
	;

static const struct file_range whole = {
	.offset = -1, .length = -1, .tail_bytes = -1, .tail_lines = -1};

const json_t *box_exports(const struct box *box)
{
	return json_object_get(box->options, "exports");
}

json_t *export_to_json(const struct box *box, const json_t *export)
{
	json_t *object = json_deep_copy(export);

	json_object_update_new(object, json_deep_copy(box_owner(box)));
	set_text(object, "workspace", box->name);
	return object;
}

struct order *export_order(const struct config *config, const json_t *export)
{
	struct order *order = order_new(&workspace_read_kind,
	                                (int)config_int(config, SETTING_COMMAND_TIMEOUT_MAX));
	struct file_order *file = order->own;
	struct buf script = {0};

	file->path = xasprintf(WORKSPACE_EXPORTS "/%s", field_text(export, "id"));
	order->text = xasprintf("download the export %s (%s)", field_text(export, "id"),
	                        field_text(export, "name"));
	script_read(&script, file->path, &whole);
	order->script = buf_take(&script);
	return order;
}

/* A person saves it under this name, so it can't be hidden, an option, or other than it looks. */
static char *plain_name(const char *path)
{
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
	size_t len = utf8_prefix(name, strlen(name), NAME_MAX);
	struct buf plain = {0};

	for (size_t at = 0, size; at < len; at += size ? size : 1) {
		uint32_t codepoint;

		size = utf8_decode(name + at, len - at, &codepoint);
		if (!size || codepoint_is_hidden(codepoint) || (!at && strchr(".-~", name[0])))
			buf_addc(&plain, '_');
		else
			buf_add(&plain, name + at, size);
	}
	return buf_take(&plain);
}

static void explain_failure(const struct task *task, const struct error *failed, struct error *err)
{
	const char *path = field_text(task->notes, "path");
	int64_t code = reply_number(buf_str(&task->printed), "code");

	if (code == EXIT_TOO_LARGE ||
	    reply_number(buf_str(&task->printed), "bytes") > MAX_EXPORT_BYTES)
		error_set(err, REASON_TOO_LARGE,
		          "%s has more than %d MiB, the limit for an export. Compress or split "
		          "it.",
		          clip(path, 600), MAX_EXPORT_MIB);
	else if (code > EXIT_TOO_LARGE && code < 100 && task_box(task))
		script_file_failure((int)code, task_box(task)->name, path, err);
	else
		*err = *failed;
}

static json_t *record(struct task *task, struct error *err)
{
	struct box *box = task_box(task);
	json_t *export = task->notes, *exports = json_object_get(box->options, "exports");
	char *sha256 = reply_text(buf_str(&task->printed), "sha256");

	set_int(export, "bytes", reply_number(buf_str(&task->printed), "bytes"));
	set_text(export, "sha256", sha256);
	set_time(export, "created_at", clock_wall_ms());
	free(sha256);
	if (!exports) {
		exports = json_array();
		json_object_set_new(box->options, "exports", exports);
	}
	json_array_append(exports, export);
	if (box_save(task->sandboxes, box, NULL, err))
		return export_to_json(box, export);
	json_array_remove(exports, json_array_size(exports) - 1);
	return NULL;
}

static void settle_export(struct task *task, const struct error *failed)
{
	struct box *box = task_box(task);
	json_t *result = NULL;
	struct error err;

	if (box && task->touched_vm && box->state != BOX_DELETING) {
		box_set_running(task->sandboxes, box);
		box_touch(task->sandboxes, box);
	}
	if (failed)
		explain_failure(task, failed, &err);
	else
		result = record(task, &err);
	if (result)
		set_bool(result, "has_recipient",
		         task->actor.on_behalf_of || !task_rights(task).agent_account);
	asker_answer(&task->asker, result, &err);
}

static void write_script(struct buf *script, const struct box *box, const char *path,
                         const char *id)
{
	char *copy = xasprintf(WORKSPACE_EXPORTS "/%s", id);
	struct buf reader = {0};

	workspace_confine(&reader, path);
	script_set_int(&reader, "most", MAX_EXPORT_BYTES);
	script_set_int(&reader, "too_large", EXIT_TOO_LARGE);
	script_call(&reader, "refuse_larger", NULL);
	script_read(&reader, NULL, &whole);
	box_script_start(script, box);
	script_set(script, "user", WORKSPACE_USER);
	script_set(script, "root", WORKSPACE_ROOT);
	script_set(script, "home", WORKSPACE_HOME);
	script_set(script, "reader", reader.data);
	script_set(script, "copy", copy);
	script_set_int(script, "most", MAX_EXPORT_BYTES);
	buf_adds(script, export_text);
	buf_free(&reader);
	free(copy);
}

static bool may_export(const struct box *box, const char *path, struct error *err)
{
	if (!*path || strlen(path) >= PATH_MAX)
		return failure(err, REASON_INVALID, "The path is empty or too long. Name a file.");
	if (json_array_size(box_exports(box)) + (size_t)box->tasks < MAX_EXPORTS)
		return true;
	return failure(err, REASON_QUOTA_EXCEEDED,
	               "This workspace has made %d exports, the limit. Go on in a new chat.",
	               MAX_EXPORTS);
}

static json_t *draft_export(struct inventory *inventory, const char *path)
{
	char *token = random_hex(4), *masked = masks_apply_or_withhold(inventory->masks, path);
	char *name = plain_name(masked);
	json_t *export = json_pack("{so}", "id", json_sprintf("x-%s", token));

	set_text(export, "name", name);
	set_text(export, "path", masked);
	free(name);
	free(masked);
	free(token);
	return export;
}

void workspace_export(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	const char *path = field_text(params, "path");
	struct task *task =
		task_new(sandboxes, asker, &workspace_change_kind, "export %s", clip(path, 600));
	const struct box *box = task_admit_box(task, workspace_of(sandboxes, asker->actor)->name);
	struct error err;

	if (!box)
		return;
	if (!may_export(box, path, &err)) {
		task_refuse(task, &err);
		return;
	}
	task->notes = draft_export(sandboxes->inventory, path);
	write_script(&task->script, box, path, field_text(task->notes, "id"));
	task->order->timeout_seconds = LONG_TASK_SECONDS;
	task->settle = settle_export;
	task_start(task);
}
