#include "kinds/box/terminal.h"

#include "base/script.h"
#include "kinds/box/podman.h"

static const char resize_text[] =
#include "remote/box/resize.sh.inc"
	;

void terminal_wrap(const struct box *box, const char *mark, struct permit_terms *terms)
{
	struct buf script = {0}, resize = {0};

	podman_begin(&script, box->group);
	podman_wake(&script, box);
	script_set(&script, "text", terms->script);
	buf_addf(&script,
	         "pm --log-level error exec --interactive --tty --detach-keys= \"$box\" "
	         "/bin/sh -c \"$text\" sh sandboxvm-run-%s\n",
	         mark);
	free_wiped(terms->script);
	terms->script = buf_take(&script);

	podman_begin(&resize, box->group);
	script_set(&resize, "box", box->handle);
	script_set(&resize, "text", resize_text);
	buf_addf(&resize,
	         "pm exec --workdir / \"$box\" /bin/sh -c \"$text\" sh %s \"$rows\" "
	         "\"$columns\"\n",
	         mark);
	terms->resize_script = buf_take(&resize);
}
