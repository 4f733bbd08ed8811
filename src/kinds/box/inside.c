#include "kinds/box/inside.h"

#include <stdlib.h>
#include <string.h>

#include "base/io.h"
#include "base/script.h"
#include "core/policy/enter.h"
#include "kinds/box/describe.h"
#include "kinds/box/owner.h"

enum {
	MARK_BYTES = 8
};

static const char command_text[] =
#include "remote/box/command.sh.inc"
	;

static const char control_text[] =
#include "remote/box/control.sh.inc"
	;

static const char resize_text[] =
#include "remote/box/resize.sh.inc"
	;

static const char start_text[] =
#include "remote/box/start.sh.inc"
	;

static const char stop_text[] =
#include "remote/box/stop.sh.inc"
	;

static const char filters_text[] =
#include "remote/run/filters.sh.inc"
	;

struct run_as {
	const char *user, *directory, *home;
};

void inside_add_stop(struct buf *script, const char *user, const char *mark)
{
	buf_adds(script, control_text);
	script_call(script, "end_run", stop_text, mark, user, NULL);
}

/* Puts a script in place of the terms' own, in which the shell function runner runs text. */
static void wrap(struct permit_terms *terms, const struct box *box, const char *mark,
                 const char *runner, const char *shell, const char *text)
{
	struct run_as as = {"", "", ""};
	char *argument = xasprintf("sandboxvm-run-%s", mark);
	struct buf script = {0}, stop = {0};

	if (box_owner(box))
		as = (struct run_as){WORKSPACE_USER, WORKSPACE_ROOT, WORKSPACE_HOME};
	box_script_start(&script, box);
	script_call(&script, runner, as.user, as.directory, as.home, shell, "-c", text, shell,
	            argument, NULL);
	free_wiped(terms->script);
	terms->script = buf_take(&script);

	/* Even root can't read the environment of another user's processes in there. */
	box_script_attach(&stop, box);
	inside_add_stop(&stop, box_owner(box) ? WORKSPACE_USER : "0:0", mark);
	terms->stop_script = buf_take(&stop);
	free(argument);
}

/* As start.sh reads it: a count of lines, those lines, and then the command's own input. */
static void put_script_before_input(struct permit_terms *terms)
{
	struct buf input = SECRET_BUF, script = SECRET_BUF;
	size_t lines = 0;

	script_set_flag(&script, "sv_substitutes", strstr(terms->script, ">("));
	script_set(&script, "sv_run", terms->script);
	buf_adds(&script, filters_text);
	buf_adds(&script, command_text);
	for (const char *at = script.data; *at; at++)
		lines += *at == '\n';
	buf_addf(&input, "%zu\n%s", lines, script.data);
	buf_add(&input, terms->input.data, terms->input.len);
	buf_free(&script);
	buf_free(&terms->input);
	terms->input = input;
}

void inside_wrap_command(const struct box *box, struct permit_terms *terms)
{
	char *mark = random_hex(MARK_BYTES);

	enter_first(terms);
	put_script_before_input(terms);
	wrap(terms, box, mark, "box_pipe", box->has_bash ? "bash" : "/bin/sh", start_text);
	free(mark);
}

void inside_wrap_terminal(const struct box *box, struct permit_terms *terms)
{
	char *mark = random_hex(MARK_BYTES);
	struct buf resize = {0};

	enter_first(terms);
	wrap(terms, box, mark, "box_terminal", "/bin/sh", terms->script);
	box_script_attach(&resize, box);
	buf_adds(&resize, control_text);
	script_call(&resize, "resize_terminal", resize_text, mark, NULL);
	terms->resize_script = buf_take(&resize);
	free(mark);
}
