#include "core/policy/order_parse.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/json.h"
#include "core/policy/order_pace.h"
#include "protocol/directory.h"
#include "protocol/ticket.h"

bool note_parse(const json_t *params, const char *key, char **note, struct error *err)
{
	const char *text = field_text_or(params, key, "");

	text += strspn(text, " \t\r\n");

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

bool order_parse_text(const json_t *params, const char *key, size_t max, char **text,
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
	if (!len)
		return failure(err, REASON_INVALID, "The %s is empty. Give one.", key);
	return true;
}

bool order_parse_count(const json_t *params, const char *key, int64_t min, int64_t max,
                       int64_t *value, struct error *err)
{
	if (!field_given(params, key))
		return true;
	*value = field_int(params, key, 0);
	if (*value < min || *value > max)
		return failure(err, REASON_INVALID,
		               "%s must be from %" PRId64 " to %" PRId64 ", not %" PRId64 ".", key,
		               min, max, *value);
	return true;
}

bool ticket_parse(const json_t *params, char **ticket, struct error *err)
{
	const char *text = field_text_or(params, "ticket", "");

	if (!ticket_check(text, err))
		return false;
	*ticket = *text ? xstrdup(text) : NULL;
	return true;
}

bool order_parse_directory(struct order *order, const json_t *params, struct error *err)
{
	json_t *own = json_object_get(params, "cwds"), *directory;
	const char *target;

	json_object_foreach (own, target, directory) {
		if (!json_is_string(directory))
			return failure(err, REASON_INVALID, "Each member of cwds must be text.");
		if (!directory_check(json_string_value(directory), json_string_length(directory),
		                     err))
			return false;
	}
	if (json_object_size(own))
		order->cwds = json_deep_copy(own);
	if (!field_given(params, "cwd"))
		return true;

	struct buf bytes = {0};

	field_bytes(params, "cwd", &bytes);

	size_t len = bytes.len;

	order->cwd = buf_take(&bytes);
	return directory_check(order->cwd, len, err);
}

bool order_parse_purpose(struct order *order, const json_t *params, struct error *err)
{
	if (!ticket_parse(params, &order->ticket, err))
		return false;
	if (!note_parse(params, "why", &order->justification, err))
		return false;
	order->break_glass = field_bool(params, "break_glass");
	if (order->break_glass && !order->justification)
		return failure(err, REASON_INVALID,
		               "--break-glass needs --why, for the person who reviews it later.");
	return true;
}

static bool parse_params(struct order *order, const struct config *config, const json_t *params,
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
	if (!order_parse_count(params, "parallel", 1, INT_MAX, &parallel, err))
		return false;
	if (!order_parse_purpose(order, params, err))
		return false;
	if (!order_parse_directory(order, params, err))
		return false;
	order->timeout_seconds = (int)timeout;
	order->parallel = (int)parallel;
	order->stop_on_failure = field_bool(params, "stop_on_failure");
	if (!order_parse_pace(order, config, params, err))
		return false;
	order->read_only = field_bool(params, "read_only");
	order->allow_markers = field_bool(params, "allow_markers");
	order->has_input = field_bytes(params, "input", &order->input);
	if (order->input.len > MAX_INPUT_BYTES)
		return failure(err, REASON_TOO_LARGE,
		               "The input has %zu bytes, and the limit is %d (256 KiB). Send less.",
		               order->input.len, MAX_INPUT_BYTES);
	return true;
}

struct order *order_parse_common(const struct config *config, const struct run_kind *kind,
                                 const json_t *params, struct error *err)
{
	struct order *order = order_new(kind, (int)config_int(config, SETTING_COMMAND_TIMEOUT));

	if (parse_params(order, config, params, err))
		return order;
	order_free(order);
	return NULL;
}

struct order *order_parse(const struct config *config, const struct run_kind *kind,
                          const json_t *params, struct error *err)
{
	struct order *order = order_parse_common(config, kind, params, err);

	if (!order || kind->parse(order, params, err))
		return order;
	order_free(order);
	return NULL;
}
