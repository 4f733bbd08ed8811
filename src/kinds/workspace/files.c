#include "kinds/workspace/files.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/quote.h"
#include "base/script.h"
#include "base/text.h"
#include "core/policy/order_parse.h"
#include "kinds/box/owner.h"
#include "kinds/file/scripts.h"
#include "protocol/marker.h"

static const char confine_text[] =
#include "remote/workspace/confine.sh.inc"
	;

void workspace_confine(struct buf *script, const char *path)
{
	script_set(script, "root", WORKSPACE_ROOT);
	buf_adds(script, "path=");
	if (text_starts_with(path, "~/"))
		buf_adds(script, WORKSPACE_HOME);
	shell_quote(script, path + text_starts_with(path, "~/"));
	buf_addf(script, "\n%s", confine_text);
}

/* Each line with a marker, and how often it occurs. */
static json_t *count_marked_lines(const struct buf *content)
{
	json_t *counts = json_object();

	for (size_t at = 0; at < content->len;) {
		size_t len = strcspn(content->data + at, "\n");
		char *line = xmemdup(content->data + at, len);

		if (marker_in(line, len))
			json_object_set_new_nocheck(counts, line,
			                            json_integer(field_int(counts, line, 0) + 1));
		free_wiped(line);
		at += len + 1;
	}
	return counts;
}

/* A line with a marker is real content only if the file has that very line already. */
static void refuse_new_markers(struct buf *script, const struct buf *content)
{
	json_t *counts = count_marked_lines(content), *count;
	const char *line;

	json_object_foreach (counts, line, count) {
		buf_adds(script, "[ -f \"$path\" ] && [ \"$(grep -Fxc -e ");
		shell_quote(script, line);
		buf_addf(script, " \"$path\")\" -ge %lld ] 2>/dev/null || exit 88\n",
		         json_integer_value(count));
	}
	json_decref(counts);
}

struct order *workspace_file_order(const struct config *config, enum run_kind kind,
                                   const json_t *params, struct error *err)
{
	struct order *order = order_parse(config, kind, params, err);
	struct buf script = SECRET_BUF;

	if (!order)
		return NULL;
	workspace_confine(&script, order->path);
	if (kind == KIND_PUT) {
		refuse_new_markers(&script, &order->input);
		buf_adds(&script, "case $path in */) exit 81 ;; esac\n"
		                  "mkdir -p \"${path%/*}/\" || exit 89\n");
		script_put(&script, NULL, order->input.len);
	} else {
		order->has_margins = script_read(
			&script, NULL,
			&(struct file_range){.offset = field_int(params, "offset", -1),
		                             .length = field_int(params, "length", -1),
		                             .tail_bytes = -1,
		                             .tail_lines = field_int(params, "tail_lines", -1)});
	}
	free_wiped(order->script);
	order->script = buf_take(&script);
	order->in_workspace = true;
	return order;
}
