#include "core/policy/order_pace.h"

#include <string.h>

#include "base/bounds.h"
#include "base/json.h"
#include "core/policy/order_parse.h"
#include "core/policy/run_kind.h"

static bool parse_check(struct order *order, const json_t *params, struct error *err)
{
	if (!field_given(params, "check"))
		return true;
	if (!order->kind->check_kind)
		return failure(err, REASON_INVALID, "Only a command can have a check.");
	if (!order_parse_text(params, "check", MAX_COMMAND_BYTES, &order->check, err))
		return false;
	if (!order->check[strspn(order->check, " \t\r\n")])
		return failure(err, REASON_INVALID, "The check is empty. Give one.");
	order->stop_on_failure = true;
	return true;
}

bool order_parse_pace(struct order *order, const struct config *config, const json_t *params,
                      struct error *err)
{
	int64_t longest = config_int(config, SETTING_COMMAND_TIMEOUT_MAX), pause = 0;

	if (!order_parse_count(params, "pause", 0, longest, &pause, err))
		return false;
	if (!parse_check(order, params, err))
		return false;
	order->pause_seconds = (int)pause;
	order->rolls = field_given(params, "pause") || order->check;
	if (order->rolls && !order->parallel)
		order->parallel = 1;
	order->follow = field_bool(params, "follow");
	if (order->follow && (order->parallel || order->stop_on_failure))
		return failure(
			err, REASON_INVALID,
			"--follow runs on all of its VMs at once, until it is stopped. Leave "
			"out --parallel, --pause, --check and --stop-on-failure.");
	return true;
}

struct order *order_check(struct order *order)
{
	if (!order->check || order->check_order)
		return order->check_order;

	struct order *check = order_new(order->kind->check_kind, order->timeout_seconds);

	check->text = xstrdup(order->check);
	check->is_check = true;
	check->cwd = xstrdup(order->cwd);
	check->cwds = json_deep_copy(order->cwds);
	check->ticket = xstrdup(order->ticket);
	check->timeout_asked = order->timeout_asked;
	check->read_only = order->read_only;
	check->justification = xstrdup(order->justification);
	check->break_glass = order->break_glass;
	check->skips_guard = order->skips_guard;
	check->findings = json_deep_copy(order->findings);
	order->check_order = check;
	return check;
}

bool order_goes_in_turn(const struct order *order)
{
	return order->stop_on_failure || order->rolls;
}
