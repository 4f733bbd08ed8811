#include "kinds/box/terminal.h"

#include <string.h>

#include "base/json.h"
#include "base/script.h"
#include "core/policy/order_parse.h"
#include "kinds/box/podman.h"

enum {
	LONGEST_TERM = 64
};

static const char resize_text[] =
#include "remote/box/resize.sh.inc"
	;

/* The script's own shell stays as the parent, for its mark. An image may lack a rare terminal. */
static const char shell_text[] =
	"stty rows \"$rows\" cols \"$columns\" 2>/dev/null\n"
	"if command -v tput >/dev/null && ! tput -T \"$TERM\" cols >/dev/null 2>&1; then "
	"TERM=xterm; fi\n"
	"export TERM\n"
	"trap : INT QUIT\n"
	"if command -v bash >/dev/null; then bash -i; else /bin/sh -i; fi\n"
	"exit\n";

static bool is_terminal_name(const char *name)
{
	size_t len =
		strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-._");

	return len && len <= LONGEST_TERM && !name[len];
}

struct order *terminal_order(const struct config *config, const json_t *params, struct error *err)
{
	const char *term = field_text_or(params, "term", "");
	int64_t rows = field_int(params, "rows", 0), columns = field_int(params, "columns", 0);
	struct buf script = {0};

	if (rows < 0 || rows > UINT16_MAX || columns < 0 || columns > UINT16_MAX) {
		error_set(err, REASON_INVALID, "rows and columns must be from 0 to %d.",
		          UINT16_MAX);
		return NULL;
	}

	struct order *order =
		order_new(KIND_SHELL, (int)config_int(config, SETTING_BOX_SHELL_SECONDS));

	if (!order_parse_purpose(order, params, err)) {
		order_free(order);
		return NULL;
	}
	script_set(&script, "TERM", is_terminal_name(term) ? term : "xterm");
	buf_addf(&script, "rows=%d columns=%d\n%s", rows ? (int)rows : 24,
	         columns ? (int)columns : 80, shell_text);
	order->text = xstrdup("interactive shell");
	order->script = buf_take(&script);
	order->streamed = true;
	return order;
}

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
