#include "kinds/workspace/command.h"

#include <string.h>

#include "core/policy/order_parse.h"
#include "judge/workspace/programs.h"
#include "kinds/workspace/credentialed/offer.h"
#include "kinds/workspace/host_requests.h"
#include "protocol/marker.h"

/* A here-document is the usual way round workspace_write_file. Searching for the marker is fine. */
static void refuse_written_marker(struct order *order, enum dialect dialect,
                                  const struct site_rules *rules)
{
	const char *marker = marker_in(order->text, strlen(order->text));
	struct error why;

	if (!marker || order_judge(order, dialect, rules)->verdict == VERDICT_READ_ONLY)
		return;
	error_set(&why, REASON_FORBIDDEN,
	          "The command has %s, which stands for text that you were not shown, and could "
	          "write it in that text's place. Leave those lines of the file alone. If you mean "
	          "the words themselves, split them with quotes, as in '[mas''ked]'.",
	          marker);
	order_set_refusal(order, &why);
}

static void filter_programs(struct order *order, const struct config *config)
{
	struct error why;

	if (!programs_admit(order->text, workspace_program_settings(config), &why))
		order_set_refusal(order, &why);
}

static bool consider_credential(struct inventory *inventory, const struct rights *rights,
                                struct order *order, struct error *err)
{
	struct cli_line line;
	bool ok = true;

	cli_line_judge(order->text, &line);
	if (line.verdict == CLI_REFUSED)
		order_set_refusal(order, &line.refusal);
	else if (line.verdict == CLI_CREDENTIALED)
		ok = credential_offer(inventory, rights, &line, order, err);
	else
		order->hint = xstrdup(line.hint);
	/* git does much without a credential. Another CLI's failure may be hidden by a pipe. */
	order->hint_always = order->hint && line.cli != CLI_GIT;
	cli_line_free(&line);
	return ok;
}

static void wrap(const struct box_target *box_target, const struct order *order,
                 struct permit_terms *terms)
{
	box_target->wrap(box_target, order, terms);
	host_requests_watch(box_target, terms);
}

struct order *workspace_command_order(struct sandboxes *sandboxes, const struct rights *rights,
                                      const struct box *box, const json_t *params,
                                      struct error *err)
{
	const struct config *config = sandboxes->config;
	struct order *order = order_parse(config, KIND_COMMAND, params, err);
	enum dialect dialect = box->has_bash ? DIALECT_BASH : DIALECT_SH;

	if (!order)
		return NULL;
	order->in_workspace = true;
	order->wrap = wrap;
	filter_programs(order, config);
	refuse_written_marker(order, dialect, config_site_rules(config));
	if (order->refusal || consider_credential(sandboxes->inventory, rights, order, err))
		return order;
	order_free(order);
	return NULL;
}
