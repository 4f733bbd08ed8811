#include "core/policy/order_parse.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/quote.h"
#include "base/text.h"
#include "kinds/file/scripts.h"

static const char blanks[] = " \t\r\n";

bool note_parse(const json_t *params, const char *key, char **note, struct error *err)
{
	const char *text = field_text_or(params, key, "");

	text += strspn(text, blanks);

	size_t len = strlen(text);

	while (len && isspace((unsigned char)text[len - 1]))
		len--;
	if (len > MAX_NOTE_BYTES)
		return failure(err, REASON_TOO_LARGE,
		               "A note or reason can be at most %d bytes, and this one has %zu. "
		               "Shorten it.",
		               MAX_NOTE_BYTES, len);
	*note = len ? xmemdup(text, len) : NULL;
	return true;
}

static bool parse_text(const json_t *params, const char *key, size_t max, char **text,
                       struct error *err)
{
	struct buf bytes = SECRET_BUF;

	field_bytes(params, key, &bytes);

	size_t len = bytes.len;

	*text = buf_take(&bytes);
	if (len > max)
		return failure(err, REASON_TOO_LARGE,
		               "The %s has %zu bytes, and the limit is %zu. Shorten it.", key, len,
		               max);
	if (strlen(*text) != len)
		return failure(err, REASON_INVALID,
		               "The %s contains a NUL byte, which a shell can't take. Remove it.",
		               key);
	return len || failure(err, REASON_INVALID, "The %s is empty. Give one.", key);
}

/* *value is left alone if the field is absent. */
static bool parse_count(const json_t *params, const char *key, int64_t min, int64_t max,
                        int64_t *value, struct error *err)
{
	if (!field_given(params, key))
		return true;
	*value = field_int(params, key, 0);
	return (*value >= min && *value <= max) ||
	       failure(err, REASON_INVALID,
	               "%s must be from %" PRId64 " to %" PRId64 ", not %" PRId64 ".", key, min,
	               max, *value);
}

static bool parse_command(struct order *order, const json_t *params, struct error *err)
{
	if (!parse_text(params, "command", MAX_COMMAND_BYTES, &order->text, err))
		return false;
	order->script = xstrdup(order->text);
	return order->text[strspn(order->text, blanks)] ||
	       failure(err, REASON_INVALID, "The command is empty. Give one.");
}

static bool parse_range(const json_t *params, struct file_range *range, struct buf *text,
                        struct error *err)
{
	const struct {
		const char *key, *option;
		int64_t *value;
	} parts[] = {
		{"offset", "--offset", &range->offset},
		{"length", "--length", &range->length},
		{"tail_bytes", "--tail-bytes", &range->tail_bytes},
		{"tail_lines", "--tail", &range->tail_lines},
	};

	for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
		*parts[i].value = -1;
		if (!parse_count(params, parts[i].key, 0, INT64_C(1) << 53, parts[i].value, err))
			return false;
		if (*parts[i].value >= 0)
			buf_addf(text, " %s %" PRId64, parts[i].option, *parts[i].value);
	}
	return (range->offset >= 0) + (range->tail_bytes >= 0) + (range->tail_lines >= 0) <= 1 ||
	       failure(err, REASON_INVALID,
	               "Give either an offset or one kind of tail, not several.");
}

static bool parse_file_access(struct order *order, const json_t *params, struct error *err)
{
	struct buf text = {0}, script = {0};
	struct file_range range;

	if (!parse_text(params, "path", PATH_MAX - 1, &order->path, err))
		return false;
	buf_addf(&text, "%s ", run_kind_names[order->kind]);
	shell_quote(&text, order->path);

	bool ok = parse_range(params, &range, &text, err);

	if (ok && order->kind == KIND_READ)
		order->has_margins = script_read(&script, order->path, &range);
	else if (ok)
		script_put(&script, order->path, order->input.len);
	order->text = buf_take(&text);
	order->script = buf_take(&script);
	return ok;
}

bool order_parse_purpose(struct order *order, const json_t *params, struct error *err)
{
	if (!note_parse(params, "why", &order->justification, err))
		return false;
	order->break_glass = field_bool(params, "break_glass");
	return !order->break_glass || order->justification ||
	       failure(err, REASON_INVALID,
	               "--break-glass needs --why, for the person who reviews it later.");
}

static bool parse_terms(struct order *order, const struct config *config, const json_t *params,
                        struct error *err)
{
	int64_t most = config_int(config, SETTING_COMMAND_TIMEOUT_MAX);
	int64_t timeout = field_int(params, "timeout", order->timeout_seconds), parallel = 0;

	order->timeout_asked = field_given(params, "timeout");
	if (order->timeout_asked && (timeout < 1 || timeout > most))
		return failure(err, REASON_INVALID,
		               "The time limit must be from 1 to %" PRId64
		               " s (sandbox_command_timeout_max_seconds).",
		               most);
	if (!parse_count(params, "parallel", 1, INT_MAX, &parallel, err) ||
	    !order_parse_purpose(order, params, err))
		return false;
	order->timeout_seconds = (int)timeout;
	order->parallel = (int)parallel;
	order->stop_on_failure = field_bool(params, "stop_on_failure");
	order->read_only = field_bool(params, "read_only");
	order->allows_markers = field_bool(params, "allow_markers");
	order->has_input = field_bytes(params, "input", &order->input);
	return order->input.len <= MAX_INPUT_BYTES ||
	       failure(err, REASON_TOO_LARGE,
	               "The input has %zu bytes, and the limit is %d (256 KiB). Send less.",
	               order->input.len, MAX_INPUT_BYTES);
}

struct order *order_parse(const struct config *config, enum run_kind kind, const json_t *params,
                          struct error *err)
{
	struct order *order = order_new(kind, (int)config_int(config, SETTING_COMMAND_TIMEOUT));

	if (parse_terms(order, config, params, err) &&
	    (kind == KIND_COMMAND ? parse_command : parse_file_access)(order, params, err))
		return order;
	order_free(order);
	return NULL;
}

static void set_string_bytes(json_t *object, const char *key, const char *text)
{
	if (text)
		set_bytes(object, key, text, strlen(text));
}

static char *string_bytes(const json_t *object, const char *key)
{
	struct buf bytes = SECRET_BUF;

	return field_bytes(object, key, &bytes) ? buf_take(&bytes) : NULL;
}

json_t *order_freeze(const struct order *order, const struct actor *actor)
{
	json_t *frozen = json_object();

	set_text(frozen, "kind", run_kind_names[order->kind]);
	set_string_bytes(frozen, "text", order->text);
	if (order->kind != KIND_COMMAND)
		set_string_bytes(frozen, "script", order->script);
	set_string_bytes(frozen, "path", order->path);
	if (order->has_input)
		set_bytes(frozen, "input", order->input.data, order->input.len);
	if (order->allows_markers)
		set_bool(frozen, "allow_markers", true);
	if (order->terms)
		json_object_set(frozen, "terms", order->terms);
	if (order->in_workspace)
		set_bool(frozen, "in_workspace", true);
	if (order->has_margins)
		set_bool(frozen, "has_margins", true);
	set_bool(frozen, "streamed", order->streamed);
	set_int(frozen, "timeout_seconds", order->timeout_seconds);
	set_bool(frozen, "timeout_asked", order->timeout_asked);
	set_int(frozen, "parallel", order->parallel);
	set_bool(frozen, "stop_on_failure", order->stop_on_failure);
	set_text(frozen, "user", actor->user);
	set_text(frozen, "on_behalf_of", actor->on_behalf_of);
	set_text(frozen, "chat", actor->chat);
	set_text(frozen, "scope", actor->scope);
	set_text(frozen, "trigger", trigger_names[actor->trigger]);
	return frozen;
}

struct order *order_thaw(const json_t *frozen, struct actor *actor)
{
	int kind =
		text_index(field_text(frozen, "kind"), run_kind_names, ARRAY_LEN(run_kind_names));
	int trigger =
		text_index(field_text(frozen, "trigger"), trigger_names, ARRAY_LEN(trigger_names));
	struct order *order =
		order_new((enum run_kind)kind, (int)field_int(frozen, "timeout_seconds", 1));

	order->text = string_bytes(frozen, "text");
	order->script = string_bytes(frozen, kind == KIND_COMMAND ? "text" : "script");
	order->path = string_bytes(frozen, "path");
	order->has_input = field_bytes(frozen, "input", &order->input);
	order->allows_markers = field_bool(frozen, "allow_markers");
	order->terms = json_deep_copy(json_object_get(frozen, "terms"));
	order->in_workspace = field_bool(frozen, "in_workspace");
	order->has_margins = field_bool(frozen, "has_margins");
	order->streamed = field_bool(frozen, "streamed");
	order->timeout_asked = field_bool(frozen, "timeout_asked");
	order->parallel = (int)field_int(frozen, "parallel", 0);
	order->stop_on_failure = field_bool(frozen, "stop_on_failure");
	*actor = (struct actor){
		.user = xstrdup(field_text(frozen, "user")),
		.on_behalf_of = xstrdup(field_text(frozen, "on_behalf_of")),
		.chat = xstrdup(field_text(frozen, "chat")),
		.scope = xstrdup(field_text(frozen, "scope")),
		.trigger = (enum trigger)trigger,
	};
	return order;
}
