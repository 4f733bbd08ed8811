#include "kinds/shell/terms.h"

#include <stdlib.h>

#include "base/script.h"
#include "core/policy/enter.h"
#include "kinds/box/inside.h"

static const char box_text[] =
#include "remote/box/shell.sh.inc"
	;

static const char login_text[] =
#include "remote/shell/login.sh.inc"
	;

static const char functions_text[] =
#include "remote/shell/functions.sh.inc"
	;

static const char readers_text[] =
#include "remote/shell/readers.sh.inc"
	;

bool shell_is_guarded(const struct gate_question *question)
{
	const struct shell_order *shell = question->order->own;

	if (shell->write || question->box_target.host)
		return false;
	return vm_is_strict(route_target(&question->route), question->now_ms);
}

static void add_box_script(struct buf *script, const struct shell_order *shell)
{
	script_set(script, "TERM", shell->term);
	script_set_int(script, "rows", shell->rows);
	script_set_int(script, "columns", shell->columns);
	buf_adds(script, box_text);
}

static void add_vm_script(struct buf *script, const struct permit_terms *terms)
{
	char *functions = xasprintf("%s%s", terms->guarded ? readers_text : "", functions_text);

	script_set(script, "sv_shell", terms->dialect == DIALECT_BASH ? "bash" : "/bin/sh");
	script_set_flag(script, "sv_guarded", terms->guarded);
	script_set_flag(script, "sv_sudo", terms->escalates);
	script_set(script, "sv_functions", functions);
	buf_adds(script, login_text);
	free_wiped(functions);
}

/* Without --write, it must not go on unguarded once the VM is strict again. */
static void end_with_lax_time(const struct gate_question *question, struct permit_terms *terms)
{
	int64_t until_ms = route_target(&question->route)->strict_off_until;
	int64_t left = (until_ms - question->now_ms + 999) / 1000;

	if (until_ms && left < terms->timeout_seconds)
		terms->timeout_seconds = (int)left;
}

static void complete_vm_terms(const struct gate_question *question, struct permit_terms *terms)
{
	const struct shell_order *shell = question->order->own;

	terms->streamed = false;
	terms->pty_type = xstrdup(shell->term ? shell->term : "xterm");
	terms->guarded = shell_is_guarded(question);
	terms->escalates = !terms->guarded && route_target(&question->route)->allow_sudo;
	if (!terms->guarded && !shell->write)
		end_with_lax_time(question, terms);
}

/* A terminal has no standard error for a trailer, so the scripts tell of a failure themselves. */
static void take_over_cwd(struct buf *script, struct permit_terms *terms)
{
	struct buf enter = {0};

	enter_write(&enter, terms);
	script_set(script, "sv_enter", enter.data);
	script_set(script, "sv_directory", terms->cwd);
	buf_free(&enter);
	free(terms->cwd);
	terms->cwd = NULL;
	terms->trailer_mark[0] = '\0';
}

void shell_complete_terms(const struct gate_question *question, struct permit_terms *terms)
{
	const struct order *order = question->order;
	const struct shell_order *shell = order->own;
	struct buf script = SECRET_BUF;

	terms->terminal = (struct terminal_terms){true, shell->rows, shell->columns};
	script_set(&script, "sv_line", shell->has_command ? order->text : NULL);
	take_over_cwd(&script, terms);
	if (question->box_target.host) {
		add_box_script(&script, shell);
	} else {
		complete_vm_terms(question, terms);
		add_vm_script(&script, terms);
	}
	free_wiped(terms->script);
	terms->script = buf_take(&script);
	if (question->box_target.host)
		inside_wrap_terminal(question->box_target.box, terms);
}
