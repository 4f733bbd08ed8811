#include "kinds/command/lookup.h"

#include <limits.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/quote.h"
#include "base/script.h"
#include "core/policy/checks.h"
#include "core/policy/order_parse.h"
#include "core/policy/verdicts.h"
#include "kinds/box/inside.h"
#include "kinds/command/command.h"

static const char place_text[] =
#include "remote/lookup/place.sh.inc"
	;

static const char program_text[] =
#include "remote/lookup/program.sh.inc"
	;

static void ask_for_program(struct order *order, const char *program, bool sudo)
{
	struct buf text = {0}, script = {0};

	buf_adds(&text, "command -v ");
	shell_quote(&text, program);
	order->text = buf_take(&text);
	script_set(&script, "program", program);
	script_set(&script, "sudo", sudo ? "yes" : "no");
	buf_adds(&script, program_text);
	order->script = buf_take(&script);
}

/* The gate judges the text, which is the command that the script amounts to. */
static bool parse(struct order *order, const json_t *params, struct error *err)
{
	char *program;

	order->read_only = true;
	if (!field_given(params, "program")) {
		order->text = xstrdup("pwd");
		order->script = xstrdup(place_text);
		return true;
	}

	bool ok = order_parse_text(params, "program", PATH_MAX - 1, &program, err);

	if (ok)
		ask_for_program(order, program, field_bool(params, "sudo"));
	free(program);
	return ok;
}

static void complete_terms(const struct gate_question *question, struct permit_terms *terms)
{
	terms->output_of_command = xstrdup(question->order->text);
	if (question->box_target.host)
		inside_wrap_command(question->box_target.box, terms);
}

const struct run_kind lookup_kind = {
	.name = "lookup",
	.parse = parse,
	.may_ask = check_may_use,
	.check_target = check_vm_or_box,
	.decide = decide_by_verdict,
	.judge = command_judge,
	.complete_terms = complete_terms,
	.most_stored = MAX_STORED_STDOUT,
};
