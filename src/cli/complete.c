#include "cli/complete.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/output.h"
#include "cli/parse.h"
#include "client/present/format.h"
#include "protocol/catalog/catalog.h"

enum {
	/* A stuck service must not freeze someone's shell. */
	TIME_LIMIT_SECONDS = 2,
	RECENT = 20,
	LONGEST_DESCRIPTION = 70,
};

struct completer {
	struct cli *cli;
	const char *word; /* under the cursor */
	size_t kept;      /* how much of it precedes what is being completed: "--vm=" or "web1," */
	const char *names[2];
	size_t operands;
	const char *first_operand, *last_operand;
	const struct argument *option; /* whose value comes next */
	bool options_over;
	struct strlist offered;
};

static void offer(struct completer *completer, const char *candidate, const char *description)
{
	struct buf line = {0};

	/* A shell may insert this unquoted, and other users choose some of these names. */
	if (!candidate || !text_starts_with(candidate, completer->word + completer->kept) ||
	    candidate[strspn(candidate, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	                                "0123456789._-@:=")] ||
	    strlist_has(&completer->offered, candidate))
		return;
	strlist_add(&completer->offered, candidate);
	buf_addf(&line, "%.*s%s\t", (int)completer->kept, completer->word, candidate);
	if (description)
		text_escape(&line, description,
		            utf8_prefix(description, strlen(description), LONGEST_DESCRIPTION), 0);
	print(STREAM_OUT, TONE_PLAIN, "%s\n", line.data);
	buf_free(&line);
}

static json_t *ask(struct completer *completer, const char *method, json_t *params)
{
	struct cli *cli = completer->cli;

	alarm(TIME_LIMIT_SECONDS);
	if (!cli->client)
		cli->client = client_connect(CLIENT_NEVER_START, &cli->error);
	if (cli->client)
		return cli_collect(cli, method, params);
	json_decref(params);
	return NULL;
}

/* The candidates that are the items of one request. */
static const struct listing {
	const char *method, *key, *description_key;
	bool only_recent;
} listings[COMPLETION_COUNT] = {
	[COMPLETE_VM] = {"vm.list", "name", "host", false},
	[COMPLETE_GROUP] = {"group.list", "name", "vm", false},
	[COMPLETE_BOX] = {"box.list", "name", "state", false},
	[COMPLETE_IMAGE] = {"image.list", "name", "group", false},
	[COMPLETE_SNAPSHOT] = {"snapshot.list", "name", "group", false},
	[COMPLETE_VOLUME] = {"volume.list", "name", "group", false},
	[COMPLETE_WORKSPACE] = {"workspace.list", "name", "chat", false},
	[COMPLETE_EXPORT] = {"workspace.exports", "id", "name", false},
	[COMPLETE_RUN] = {"runs.list", "id", "command", true},
	[COMPLETE_REQUEST] = {"approvals.list", "id", "command", false},
	[COMPLETE_CHAT] = {"chats.list", "chat", "user", true},
	[COMPLETE_SETTING] = {"settings.list", "name", "help", false},
	[COMPLETE_CREDENTIAL] = {"credential.list", "name", "kind", false},
	[COMPLETE_RUNBOOK] = {"runbook.list", "name", "command", false},
	[COMPLETE_CLOUD_SCOPE] = {"scope.list", "name", "resource_group", false},
};

static void offer_items(struct completer *completer, enum completion what, json_t *params)
{
	const struct listing *listing = &listings[what];
	json_t *item;
	size_t i;

	if (listing->only_recent)
		params = json_pack("{si}", "limit", RECENT);

	json_t *items = ask(completer, listing->method, params);

	json_array_foreach (items, i, item) {
		char *name = format_text(format_value, item, listing->key);

		offer(completer, name, field_text(item, listing->description_key));
		free(name);
	}
	json_decref(items);
}

static void offer_tags(struct completer *completer, const char *prefix)
{
	json_t *vms = ask(completer, "vm.list", NULL), *vm;
	struct strlist tags = {0};
	size_t i;

	json_array_foreach (vms, i, vm)
		field_list(vm, "tags", &tags);
	for (i = 0; i < tags.len; i++) {
		char *name = xasprintf("%s%s", prefix, tags.items[i]);

		offer(completer, name, "tag");
		free(name);
	}
	strlist_free(&tags);
	json_decref(vms);
}

static void offer_commands(struct completer *completer, const char *group)
{
	struct strlist words = {0};

	command_words(group, &words);
	for (size_t i = 0; i < words.len; i++) {
		const char *word = words.items[i];
		const struct command *command =
			group ? command_find(group, word) : command_find(word, NULL);

		offer(completer, word, command ? command->summary : NULL);
	}
	strlist_free(&words);
}

static void offer_boxes_as_targets(struct completer *completer)
{
	json_t *boxes = ask(completer, "box.list", NULL), *box;
	size_t i;

	json_array_foreach (boxes, i, box) {
		char *name = xasprintf("box:%s", field_text_or(box, "name", ""));

		offer(completer, name, "sandbox");
		free(name);
	}
	json_decref(boxes);
}

static void offer_targets(struct completer *completer)
{
	const char *comma = strrchr(completer->word + completer->kept, ',');

	if (comma)
		completer->kept = (size_t)(comma + 1 - completer->word);
	offer_items(completer, COMPLETE_VM, NULL);
	offer_boxes_as_targets(completer);
	offer_tags(completer, "@");
	if (completer->cli->client)
		offer(completer, "@all", "every VM");
}

/* Their names, and after the = a filter's choices. */
static void offer_filters(struct completer *completer)
{
	const struct operation *operation = operation_find(completer->first_operand);

	for (size_t i = 0; operation && operation->filters[i].name; i++) {
		const struct filter *filter = &operation->filters[i];
		char *start = xasprintf("%s=", filter->name);
		struct strlist choices = {0};

		if (text_starts_with(completer->word, start)) {
			completer->kept = strlen(start);
			strlist_split(&choices, filter->choices ? filter->choices : "", "|");
		} else if (!strchr(completer->word, '=')) {
			offer(completer, start, filter->help);
		}
		for (size_t c = 0; c < choices.len; c++)
			offer(completer, choices.items[c], NULL);
		strlist_free(&choices);
		free(start);
	}
}

static void offer_values(struct completer *completer, const struct argument *argument)
{
	struct strlist choices = {0};

	argument_choices(argument, &choices);
	for (size_t i = 0; i < choices.len; i++)
		offer(completer, choices.items[i], NULL);
	strlist_free(&choices);
	switch (argument->complete) {
	case COMPLETE_NOTHING:
		break;
	case COMPLETE_FILE:
		say(":files");
		break;
	case COMPLETE_TAG:
		offer_tags(completer, "");
		break;
	case COMPLETE_TARGETS:
		offer_targets(completer);
		break;
	case COMPLETE_REQUEST:
		offer_items(completer, COMPLETE_REQUEST, NULL);
		if (!completer->offered.len)
			offer_items(completer, COMPLETE_REQUEST,
			            json_pack("{sb si}", "all", true, "limit", RECENT));
		break;
	case COMPLETE_OPERATION:
		for (size_t i = 0; operation_at(i); i++)
			offer(completer, operation_at(i)->name, operation_at(i)->summary);
		break;
	case COMPLETE_FILTER:
		offer_filters(completer);
		break;
	case COMPLETE_ANY_SCOPE:
		offer_targets(completer);
		offer_items(completer, COMPLETE_CLOUD_SCOPE, NULL);
		break;
	case COMPLETE_COMMAND:
		offer_commands(completer, completer->last_operand);
		break;
	default:
		offer_items(completer, argument->complete, NULL);
		break;
	}
}

static void offer_options(struct completer *completer)
{
	const struct command *command = completer->cli->command;
	size_t len = strcspn(completer->word, "=");
	const struct argument *option = command_find_option(command, completer->word, len);

	if (option && completer->word[len]) {
		completer->kept = len + 1;
		offer_values(completer, option);
		return;
	}
	for (size_t i = 0; (option = command_option_at(command, i)); i++)
		offer(completer, option->name, option->help);
	if (!completer->names[0])
		offer(completer, "--version", "Print the version");
}

static void pass_word(struct completer *completer, const char *word)
{
	struct cli *cli = completer->cli;

	if (completer->option) {
		completer->option = NULL;
	} else if (text_equal(word, "--")) {
		completer->options_over = true;
	} else if (!completer->options_over && parse_is_option(word)) {
		const struct argument *option =
			command_find_option(cli->command, word, strlen(word));

		completer->option = option && option->type != ARG_FLAG ? option : NULL;
	} else if (cli->command) {
		if (!completer->operands++)
			completer->first_operand = word;
		completer->last_operand = word;
	} else if (!completer->names[1]) {
		completer->names[completer->names[0] != NULL] = word;
		cli->command = command_find(completer->names[0], completer->names[1]);
	}
}

void complete_words(struct cli *cli, char *const *words, size_t count)
{
	struct completer completer = {.cli = cli, .word = count ? words[count - 1] : ""};

	for (size_t i = 0; i + 1 < count; i++)
		pass_word(&completer, words[i]);

	const struct argument *operand =
		cli->command ? command_operand(cli->command, completer.operands) : NULL;

	if (completer.option)
		offer_values(&completer, completer.option);
	else if (!completer.options_over && completer.word[0] == '-')
		offer_options(&completer);
	else if (operand && operand->type == ARG_COMMAND && !completer.options_over)
		offer(&completer, "--", "the command follows");
	else if (operand)
		offer_values(&completer, operand);
	else if (!cli->command && !completer.names[1])
		offer_commands(&completer, completer.names[0]);
	strlist_free(&completer.offered);
}
