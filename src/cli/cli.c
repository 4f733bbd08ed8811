#include "cli/cli.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/prompt.h"
#include "cli/view.h"

enum {
	SILENCE_NOTICE_MS = 3000,
};

void cli_free(struct cli *cli)
{
	client_close(cli->client);
	json_decref(cli->params);
	json_decref(cli->failure);
	free(cli->given);
}

const char *cli_text(const struct cli *cli, const char *name)
{
	for (size_t i = 0; i < cli->given_count; i++)
		if (text_equal(cli->given[i].argument->name, name))
			return cli->given[i].text;
	return NULL;
}

void cli_texts(const struct cli *cli, const char *name, struct strlist *out)
{
	for (size_t i = 0; i < cli->given_count; i++) {
		const struct given *given = &cli->given[i];

		if (!text_equal(given->argument->name, name))
			continue;
		if (given->argument->type == ARG_LIST)
			strlist_split(out, given->text, ",");
		else
			strlist_add(out, given->text);
	}
}

void cli_command_line(const struct cli *cli, struct buf *out)
{
	struct strlist words = {0};

	cli_texts(cli, "COMMAND", &words);
	for (size_t i = 0; i < words.len; i++)
		buf_addf(out, "%s%s", i ? " " : "", words.items[i]);
	strlist_free(&words);
}

bool cli_at_most_one(struct cli *cli, const char *const *names)
{
	for (const char *first = NULL; *names; names++) {
		if (!cli_text(cli, *names))
			continue;
		if (first)
			return cli_invalid(cli, "%s and %s can't be used together. Choose one.",
			                   first, *names);
		first = *names;
	}
	return true;
}

bool cli_ask_secret(struct cli *cli, const char *param, const char *label)
{
	struct buf secret = SECRET_BUF;
	bool ok = prompt_secret(label, &secret, &cli->error);

	if (ok)
		set_bytes(cli->params, param, buf_str(&secret), secret.len);
	buf_free(&secret);
	return ok;
}

bool cli_read_file(struct cli *cli, const char *path, const char *name, size_t max, struct buf *out)
{
	if (text_equal(path, "-"))
		return read_all(STDIN_FILENO, name, max, out, &cli->error);
	return read_file(path, max, out, &cli->error);
}

bool cli_connect(struct cli *cli)
{
	if (!cli->client)
		cli->client = client_connect(CLIENT_START_SERVICE, &cli->error);
	return cli->client;
}

void cli_note_failure(struct cli *cli, json_t *failure)
{
	json_decref(cli->failure);
	cli->failure = json_incref(failure);
	error_from_json(&cli->error, failure);
}

static bool deliver(struct cli *cli, const struct listener *listener, const struct message *message)
{
	if (listener && listener->item && message->type == MESSAGE_ITEM)
		return listener->item(cli, listener->context, message->json);
	if (listener && listener->output && message->type == MESSAGE_OUTPUT)
		return listener->output(cli, listener->context, message);
	return true;
}

/* Any request but status may be slow for a good reason, and a script expects no remarks. */
static int silence_limit_ms(const char *method)
{
	return text_equal(method, "status") && output_is_terminal(STREAM_ERR) ? SILENCE_NOTICE_MS
	                                                                      : -1;
}

json_t *cli_call(struct cli *cli, const char *method, json_t *params,
                 const struct listener *listener)
{
	if (!cli_connect(cli)) {
		json_decref(params);
		return NULL;
	}

	uint32_t call = client_send(cli->client, method, params);
	int timeout_ms = silence_limit_ms(method);

	while (output_check(&cli->error)) {
		struct message message;
		int got = client_receive(cli->client, &message, timeout_ms, &cli->error);

		if (got < 0)
			break;
		if (!got && timeout_ms > 0) {
			notice("The service has not answered yet: it may be busy, suspended or "
			       "hung. "
			       "Still waiting; Ctrl-C gives up.");
			output_flush();
			timeout_ms = -1;
		}
		if (!got || message.call != call)
			continue;
		if (message.type == MESSAGE_REPLY)
			return json_incref(message.json);
		if (message.type == MESSAGE_FAILURE) {
			cli_note_failure(cli, message.json);
			break;
		}
		if (!deliver(cli, listener, &message))
			break;
	}
	return NULL;
}

json_t *cli_request(struct cli *cli, const struct listener *listener)
{
	return cli_call(cli, cli->command->request, json_incref(cli->params), listener);
}

static bool collect_item(struct cli *cli UNUSED, void *array, json_t *item)
{
	json_array_append(array, item);
	return true;
}

json_t *cli_collect(struct cli *cli, const char *method, json_t *params)
{
	json_t *items = json_array();
	json_t *reply = cli_call(cli, method, params,
	                         &(struct listener){.item = collect_item, .context = items});

	if (!reply) {
		json_decref(items);
		return NULL;
	}
	json_decref(reply);
	return items;
}

void cli_show_warnings(const json_t *reply)
{
	struct strlist warnings = {0};

	field_list(reply, "warnings", &warnings);
	for (size_t i = 0; i < warnings.len; i++)
		warning("%s", warnings.items[i]);
	strlist_free(&warnings);
}

static void show_as_row_says(const struct command *command, const json_t *object)
{
	if (command->fields)
		view_details(STREAM_OUT, command->fields, object);
	if (command->says)
		say_about(object, command->says);
	if (command->show)
		command->show(object);
}

void cli_present(struct cli *cli, const json_t *object, void (*show)(const json_t *object))
{
	if (cli->json)
		print_json(object);
	else if (show)
		show(object);
	else
		show_as_row_says(cli->command, object);
	cli_show_warnings(object);
}

bool cli_present_reply(struct cli *cli, json_t *reply, void (*show)(const json_t *reply))
{
	if (!reply)
		return false;
	cli_present(cli, reply, show);
	json_decref(reply);
	return true;
}

bool cli_request_and_present(struct cli *cli, void (*show)(const json_t *reply))
{
	return cli_present_reply(cli, cli_request(cli, NULL), show);
}

int cli_report_failure(struct cli *cli)
{
	json_t *object = error_to_json(&cli->error);

	/* A later failure of our own must not borrow the fields of an earlier one. */
	if (text_starts_with(field_text_or(cli->failure, "message", ""), cli->error.message))
		json_object_update(object, cli->failure);
	if (cli->json && !output_error())
		print_json(object);
	else
		complain("%s", field_text(object, "message"));
	json_decref(object);
	json_decref(cli->failure);
	cli->failure = NULL;
	return (int)reason_exit_code(cli->error.reason);
}
