#include "cli/replay.h"

#include <stdlib.h>

#include "base/term_filter.h"
#include "cli/outcome.h"
#include "cli/player.h"
#include "cli/relay.h"

enum {
	FASTEST = 64
};

const struct argument replay_options[] = {
	{"--format", "asciicast|text", ARG_CHOICE,
         .help = "Write asciicast v2 or the transcript, and play nothing"},
	{"--speed", "N", ARG_TEXT, .help = "Play this many times as fast, such as 2 or 0.5"},
	{"--keep-idle", NULL, ARG_FLAG, .help = "Don't shorten pauses to 2 seconds"},
	{0},
};

static json_t *id_params(const struct cli *cli)
{
	return json_pack("{sO}", "id", json_object_get(cli->params, "id"));
}

/* The run with the recording: for a held one, the run that its approval started. */
static json_t *get_recorded_run(struct cli *cli)
{
	json_t *run = cli_call(cli, "runs.get", id_params(cli), NULL);
	int64_t approved = field_int(run, "approved_run", 0);

	if (!approved || !field_is(run, "kind", "shell"))
		return run;
	json_decref(run);
	set_int(cli->params, "id", approved);
	return cli_call(cli, "runs.get", id_params(cli), NULL);
}

static void explain_end(const json_t *run)
{
	if (json_is_false(json_object_get(run, "timed")))
		notice("This shell has no recording with timing, so its output is shown all at "
		       "once.");
	if (field_is(run, "status", "running"))
		notice_about(run,
		             "The shell is still open. To watch it: sandboxvm runs follow {id}");
	else if (field_given(run, "message"))
		notice("%s", field_text(run, "message"));
}

/* Releases run, which is NULL after a failure. */
static bool conclude(json_t *run)
{
	if (!run)
		return false;
	explain_end(run);
	json_decref(run);
	return true;
}

static bool print_transcript(struct cli *cli)
{
	json_t *params = id_params(cli);
	struct relay relay = {.stream = STREAM_OUT};
	struct buf text = {0};

	set_bool(params, "transcript", true);

	json_t *run = cli_call(cli, "runs.replay", params, NULL);

	field_bytes(run, "stdout", &text);
	relay_write(&relay, buf_str(&text), text.len);
	relay_finish(&relay);
	buf_free(&text);
	return conclude(run);
}

static bool print_item(struct cli *cli UNUSED, void *context UNUSED, json_t *item)
{
	print_json(item);
	return true;
}

struct cast {
	const json_t *run;
	int64_t rows, columns; /* 0 until the header is written */
	struct term_filter filter;
};

static void write_header(struct cast *cast, int64_t rows, int64_t columns)
{
	json_t *header = json_object();
	char *title = xasprintf("%s on %s, run %lld", field_text_or(cast->run, "user", "?"),
	                        field_text_or(cast->run, "vm", "?"),
	                        (long long)field_int(cast->run, "id", 0));

	set_int(header, "version", 2);
	set_int(header, "width", columns);
	set_int(header, "height", rows);
	set_int(header, "timestamp", field_time(cast->run, "started_at") / 1000);
	set_text(header, "title", title);
	print_json(header);
	json_decref(header);
	free(title);
}

/* By hand, since a time as a double would be printed with seventeen digits. */
static void write_event(int64_t at_ms, char code, const struct buf *data)
{
	json_t *text = json_stringn(buf_str(data), data->len);
	char *quoted = json_dumps(text, JSON_ENCODE_ANY);
	struct buf line = {0};

	buf_addf(&line, "[%lld.%03d, \"%c\", %s]\n", (long long)(at_ms / 1000), (int)(at_ms % 1000),
	         code, quoted);
	output_write(STREAM_OUT, line.data, line.len);
	buf_free(&line);
	free(quoted);
	json_decref(text);
}

static void write_size(struct cast *cast, const json_t *item)
{
	int64_t rows = field_int(item, "rows", 0), columns = field_int(item, "columns", 0);
	struct buf size = {0};

	buf_addf(&size, "%lldx%lld", (long long)columns, (long long)rows);
	if (!cast->rows)
		write_header(cast, rows, columns);
	else if (rows != cast->rows || columns != cast->columns)
		write_event(field_int(item, "at_ms", 0), 'r', &size);
	cast->rows = rows;
	cast->columns = columns;
	buf_free(&size);
}

static bool write_item(struct cli *cli UNUSED, void *context, json_t *item)
{
	struct cast *cast = context;
	struct buf data = {0}, safe = {0};

	if (field_is(item, "event", "size"))
		write_size(cast, item);
	field_bytes(item, "data", &data);
	term_filter_feed(&cast->filter, data.data, data.len, &safe);
	if (safe.len)
		write_event(field_int(item, "at_ms", 0), 'o', &safe);
	buf_free(&data);
	buf_free(&safe);
	return true;
}

static bool write_asciicast(struct cli *cli)
{
	json_t *before = get_recorded_run(cli);
	struct cast cast = {.run = before};

	if (!before)
		return false;

	json_t *run = cli_call(cli, "runs.replay", id_params(cli),
	                       &(struct listener){.item = write_item, .context = &cast});

	json_decref(before);
	return conclude(run);
}

static bool read_speed(struct cli *cli, double *speed)
{
	const char *text = cli_text(cli, "--speed");
	char *end;

	if (!text)
		return true;
	*speed = strtod(text, &end);
	if (!*end && *speed >= 1.0 / FASTEST && *speed <= FASTEST)
		return true;
	return cli_invalid(cli, "--speed takes a number up to %d, such as 2 or 0.5.", FASTEST);
}

static bool is_open_shell(const json_t *run)
{
	return field_is(run, "kind", "shell") && field_is(run, "status", "running");
}

static bool play(struct cli *cli, struct playing playing)
{
	json_t *run = get_recorded_run(cli), *end = NULL;

	if (!run)
		return false;
	playing.is_live = is_open_shell(run);

	bool ok = player_play(cli, run, playing, &end);

	json_decref(run);
	conclude(end);
	return ok;
}

bool replay_run(struct cli *cli)
{
	const char *format = cli_text(cli, "--format");
	struct playing playing = {.speed = 1, .keeps_idle = cli_text(cli, "--keep-idle")};

	if (!read_speed(cli, &playing.speed))
		return false;
	if (text_equal(format, "asciicast"))
		return write_asciicast(cli);
	if (cli->json && format)
		return cli_invalid(cli,
		                   "--json and --format text can't be used together. Choose one.");
	if (cli->json)
		return conclude(cli_call(cli, "runs.replay", id_params(cli),
		                         &(struct listener){.item = print_item}));
	if (format || !output_is_terminal(STREAM_OUT))
		return print_transcript(cli);
	return play(cli, playing);
}

bool replay_follow_shell(struct cli *cli, bool *is_done)
{
	if (cli->json || !output_is_terminal(STREAM_OUT))
		return true;

	json_t *run = cli_call(cli, "runs.get", id_params(cli), NULL), *end = NULL;
	bool ok = run != NULL;

	*is_done = is_open_shell(run);
	if (*is_done)
		ok = player_play(cli, run, (struct playing){.speed = 1, .is_live = true}, &end);
	if (end)
		cli->exit_code = outcome_exit_code(end, true, EXIT_EXEC_FAILED);
	json_decref(run);
	conclude(end);
	return ok;
}
