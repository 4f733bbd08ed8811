#include "cli/live_lines.h"

#include <string.h>

#include "cli/output.h"
#include "cli/relay.h"

enum {
	LONGEST_LINE = 1024 * 1024,
};

/* On a terminal, text is filtered and kept to one line, so that no VM can print another's name. */
static void add_for_terminal(struct buf *out, const struct live_line *line)
{
	struct relay relay = {.stream = line->stream};
	struct buf shown = {0};

	relay_filter(&relay, line->text, line->len, true, &shown);
	for (size_t i = 0; i < shown.len; i++) {
		if (shown.data[i] == '\n')
			buf_adds(out, "\\r");
		else
			buf_addc(out, shown.data[i]);
	}
	if (relay.coloured)
		buf_adds(out, "\033[m");
	buf_free(&relay.held);
	buf_free(&shown);
}

static void print_labelled(void *context, const struct live_line *line)
{
	const struct line_splitter *splitter = context;
	struct buf out = {0};

	if (output_is_terminal(line->stream)) {
		int padding = (int)(splitter->widest_name - strlen(line->vm));

		print(line->stream, TONE_STRONG, "%s:", line->vm);
		buf_addf(&out, "%*s ", padding, "");
		add_for_terminal(&out, line);
	} else {
		buf_addf(&out, "%s: ", line->vm);
		buf_add(&out, line->text, line->len);
	}
	buf_addc(&out, '\n');
	output_write(line->stream, out.data, out.len);
	buf_free(&out);
}

static void print_object(void *context UNUSED, const struct live_line *line)
{
	json_t *object = json_pack("{sI ss ss}", "run", (json_int_t)line->run_id, "vm", line->vm,
	                           "stream", line->stream == STREAM_OUT ? "stdout" : "stderr");

	set_bytes(object, "line", line->text, line->len);
	print_json(object);
	json_decref(object);
}

void live_lines_begin(struct line_splitter *splitter, bool as_json)
{
	*splitter = (struct line_splitter){
		.take = as_json ? print_object : print_labelled,
		.context = splitter,
		.longest = LONGEST_LINE,
	};
}
