#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bounds.h"
#include "base/decode.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/output.h"
#include "client/present/format.h"
#include "judge/classify.h"
#include "protocol/directory.h"

enum {
	READ_BYTES = 64 * 1024,
};

static json_t *judge_here(const struct cli *cli, const char *line, size_t len)
{
	json_t *answer = json_object(), *marks = json_array();
	char *start = directory_resolve(cli_text(cli, "--cwd"), ".");
	struct judgement judgement;

	classify_in(&(struct strlist){.items = &start, .len = 1}, line, len, DIALECT_BASH, NULL,
	            &judgement);
	free(start);
	set_text(answer, "verdict", verdict_name(judgement.verdict));
	set_text(answer, "why", judgement.why);
	for (size_t i = 0; i < judgement.mark_count; i++)
		json_array_append_new(marks, json_pack("[II]", (json_int_t)judgement.marks[i].start,
		                                       (json_int_t)judgement.marks[i].end));
	json_object_set_new(answer, "marks", marks);
	set_bool(answer, "escalates", judgement.escalates);
	set_bool(answer, "guarded", judgement.guarded);
	judgement_free(&judgement);
	return answer;
}

static json_t *judge(struct cli *cli, const char *line, size_t len)
{
	if (!cli_text(cli, "--vm"))
		return judge_here(cli, line, len);
	set_bytes(cli->params, "command", line, len);

	json_t *answer = cli_request(cli, NULL);
	enum reason reason = cli->error.reason;

	/* Each line gets its answer, even one that the service would not take as a command. */
	if (answer || !cli_text(cli, "--lines") ||
	    (reason != REASON_INVALID && reason != REASON_TOO_LARGE))
		return answer;
	answer = judge_here(cli, line, len);
	set_text(answer, "action", "refuse");
	set_bool(answer, "guarded", false);
	set_text(answer, "reason", reason_name(reason));
	set_text(answer, "message", cli->error.message);
	return answer;
}

static void show_answer(const json_t *answer)
{
	const char *verdict = field_text_or(answer, "verdict", "");
	const char *action = field_text(answer, "action"), *message = field_text(answer, "message");
	const char *why = field_text_or(answer, "why", "");

	if (text_equal(message, why))
		message = NULL;
	if (field_bool(answer, "guarded"))
		say_labelled(state_tone(verdict), verdict, ": %s [%s would run it guarded]", why,
		             action ? "the gate" : "a strict VM");
	else if (action)
		say_labelled(state_tone(verdict), verdict, ": %s [the gate would %s it%s%s]", why,
		             action, message ? ": " : "", message ? message : "");
	else
		say_labelled(state_tone(verdict), verdict, ": %s", why);
}

static bool classify_one(struct cli *cli, const char *line, size_t len)
{
	if (!cli_present_reply(cli, judge(cli, line, len), show_answer))
		return false;
	return output_check(&cli->error);
}

struct line_reader {
	struct buf line;
	bool past_first;
};

static bool classify_line(struct cli *cli, struct line_reader *reader)
{
	if (!reader->past_first)
		text_drop_mark(&reader->line);

	const char *text = buf_str(&reader->line);
	size_t len = reader->line.len;

	if (len && text[len - 1] == '\r')
		len--;

	bool ok = classify_one(cli, text, len);

	reader->past_first = true;
	buf_truncate(&reader->line, 0);
	return ok;
}

static bool classify_chunk(struct cli *cli, struct line_reader *reader, const char *data,
                           size_t len)
{
	for (const char *end = data + len; data < end;) {
		const char *newline = memchr(data, '\n', (size_t)(end - data));

		/* Whatever follows, a line past the limit gets the same verdict. */
		if (reader->line.len < (size_t)2 * MAX_COMMAND_BYTES)
			buf_add(&reader->line, data, (size_t)((newline ? newline : end) - data));
		if (!newline)
			break;
		if (!classify_line(cli, reader))
			return false;
		data = newline + 1;
	}
	return true;
}

static bool classify_lines(struct cli *cli)
{
	struct line_reader reader = {0};
	char *chunk = xmalloc(READ_BYTES);
	bool ok = true;

	for (ssize_t got; ok && (got = read(STDIN_FILENO, chunk, READ_BYTES));) {
		if (got > 0)
			ok = classify_chunk(cli, &reader, chunk, (size_t)got);
		else if (errno != EINTR)
			ok = cli_invalid(cli, "Can't read standard input: %s.", strerror(errno));
		/* The writer may be waiting for these answers before it sends more. */
		output_flush();
	}
	if (ok && reader.line.len)
		ok = classify_line(cli, &reader);
	buf_free(&reader.line);
	free(chunk);
	return ok;
}

static bool run_classify(struct cli *cli)
{
	struct buf line = {0};

	if (!cli_text(cli, "COMMAND") == !cli_text(cli, "--lines"))
		return cli_invalid(cli,
		                   "`classify` needs either a command after --, or --lines. For "
		                   "example: sandboxvm classify -- rm /tmp/x");
	if (cli_text(cli, "--lines"))
		return classify_lines(cli);
	cli_command_line(cli, &line);

	bool ok = classify_one(cli, buf_str(&line), line.len);

	buf_free(&line);
	return ok;
}

static const struct argument classify_options[] = {
	{"--vm", "VM", ARG_TEXT, "targets", .complete = COMPLETE_TARGETS,
         .help = "Ask the service what its gate would do on this VM"},
	{CWD_OPTION},
	{"--lines", NULL, ARG_FLAG, .help = "Judge each line of standard input"},
	{0},
};

const struct command classify_commands[] = {
	{
		.name = "classify",
		.summary = "Say how a command is judged, without running it",
		.details = "The verdict is read-only, unrecognized or destructive. The answer also "
			   "says whether the line would run under the guard. Without --vm this "
			   "needs no service, and assumes bash, the built-in rules and a strict VM "
			   "under policy open.",
		.example = "classify -- 'find /tmp -mtime +7 -delete'\n"
			   "classify --vm web1 --lines --json < runbook.txt",
		.operands = {{"COMMAND", .type = ARG_COMMAND, .optional = true}},
		.options = {classify_options},
		.run = run_classify,
		.request = "classify",
	},
	{0},
};
