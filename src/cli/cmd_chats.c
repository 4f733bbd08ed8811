#include "cli/outcome.h"
#include "cli/table.h"

#define CHAT_ID "CHAT", .param = "chat", .complete = COMPLETE_CHAT

static enum tone format_stopped(struct buf *out, const json_t *chat, const char *key)
{
	buf_adds(out, field_bool(chat, key) ? "stopped" : "allowed");
	return field_bool(chat, key) ? TONE_BAD : TONE_PLAIN;
}

static const struct field list_columns[] = {
	{"CHAT", .key = "chat"},
	{"USER", .key = "user", .format = format_person},
	{"TRIGGER", .key = "trigger", .spare = 1},
	{"RUNS", .key = "runs"},
	{"FIRST", .key = "first_at", .format = format_when, .spare = 2},
	{"LAST", .key = "last_at", .format = format_when},
	{"STATE", .key = "stopped", .format = format_stopped},
	{0},
};

static bool run_show(struct cli *cli)
{
	static const struct field columns[] = {
		{"ID", .key = "id"},
		{"WHEN", .key = "created_at", .format = format_when},
		{"USER", .key = "user", .format = format_person, .spare = 2},
		{"VM", .key = "vm"},
		{"STATUS", .format = format_outcome},
		{"APPROVED BY", .key = "approved_by", .spare = 1},
		{"COMMAND", .key = "command", .elastic = true},
		{0},
	};

	set_bool(cli->params, "oldest_first", true);
	return table_list(cli, columns, "That chat has no runs. See `sandboxvm chats list`.");
}

static void show_stopped(const json_t *reply)
{
	long long cancelled = field_int(reply, "cancelled", 0);
	long long withdrawn = field_int(reply, "withdrawn", 0);

	say_about(reply, "Stopped chat {chat}: {cancelled} run{cancelled:s} cancelled, {withdrawn} "
	                 "request{withdrawn:s} withdrawn.");
	if (!cancelled && !withdrawn)
		say("It had nothing under way. If you expected more, check the id: sandboxvm chats "
		    "list");
	say_about(reply, "To let it run again: sandboxvm chats resume {chat}");
}

static const struct argument owner_options[] = {
	{"--user", "USER", ARG_TEXT, "user",
         .help = "Only the chats of this account, or for this person"},
	{0},
};

const struct command chats_commands[] = {
	{
		.name = "chats list",
		.alias = "ls",
		.summary = "List agents' chats, latest first",
		.example = "chats list",
		.options = {owner_options, limit_options},
		.columns = list_columns,
		.when_empty =
			"No agent has run anything yet. Agents connect through `sandboxvm mcp`.",
		.is_history = true,
		.request = "chats.list",
	},
	{
		.name = "chats show",
		.summary = "List everything that a chat ran or tried, in order",
		.example = "chats show incident-204",
		.operands = {{CHAT_ID}},
		.options = {owner_options},
		.run = run_show,
		.request = "runs.list",
	},
	{
		.name = "chats stop",
		.summary = "Cancel a chat's runs and refuse any more",
		.example = "chats stop incident-204",
		.operands = {{CHAT_ID}},
		.options = {owner_options},
		.show = show_stopped,
		.request = "chats.stop",
	},
	{
		.name = "chats resume",
		.summary = "Let a stopped chat run commands again",
		.example = "chats resume incident-204",
		.operands = {{CHAT_ID}},
		.options = {owner_options},
		.says = "Chat {chat} may run commands again.",
		.request = "chats.resume",
	},
	{0},
};
