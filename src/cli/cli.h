/* One invocation of the program: what was typed, and the way to the service. */
#pragma once

#include "cli/command.h"
#include "client/client.h"

struct given {
	const struct argument *argument;
	const char *text;
};

struct cli {
	const struct command *command;
	const char *group; /* when only a group was named */
	struct given *given;
	size_t given_count;
	json_t *params; /* what the arguments with a param came to */
	bool json;
	bool help;
	bool version;

	struct client *client;
	struct error error;
	json_t *failure; /* the service's own account of error, with any further fields */
	int exit_code;   /* of a command that did not fail */
};

void cli_free(struct cli *cli);

/* The text of an option or operand as it was typed, or NULL. A flag gives its name. */
const char *cli_text(const struct cli *cli, const char *name);
/* Appends each value of one that can be repeated. */
void cli_texts(const struct cli *cli, const char *name, struct strlist *out);
/* Appends the words of COMMAND, joined with spaces. */
void cli_command_line(const struct cli *cli, struct buf *out);
/* Fails if more than one of these options was given. The list ends with NULL. */
bool cli_at_most_one(struct cli *cli, const char *const *names);

#define cli_invalid(cli, ...) failure(&(cli)->error, REASON_INVALID, __VA_ARGS__)

struct listener {
	/* Either may be NULL. One that returns false ends the call, having filled cli->error. */
	bool (*item)(struct cli *cli, void *context, json_t *item);
	bool (*output)(struct cli *cli, void *context, const struct message *message);
	void *context;
};

/* Reads a secret from the terminal or standard input into a parameter. */
bool cli_ask_secret(struct cli *cli, const char *param, const char *label);

/* Appends a file of at most max bytes. A path of - is standard input, which messages call name. */
bool cli_read_file(struct cli *cli, const char *path, const char *name, size_t max,
                   struct buf *out);

/* Connects once; starts a personal service if need be. */
bool cli_connect(struct cli *cli);
/* One whole call. Takes over params; listener may be NULL. The caller releases the reply. */
json_t *cli_call(struct cli *cli, const char *method, json_t *params,
                 const struct listener *listener);
/* The command's own request, with the parameters that were typed. */
json_t *cli_request(struct cli *cli, const struct listener *listener);
/* The items of a call, as an array. */
json_t *cli_collect(struct cli *cli, const char *method, json_t *params);
/* Keeps a failure from the service in error and failure. */
void cli_note_failure(struct cli *cli, json_t *failure);

/*
 * Prints an object as JSON or for a person, and then its warnings. Without show, it is presented as
 * the command's row says.
 */
void cli_present(struct cli *cli, const json_t *object, void (*show)(const json_t *object));
/* The same, and releases reply. False if that is NULL, as after a failed call. */
bool cli_present_reply(struct cli *cli, json_t *reply, void (*show)(const json_t *reply));
bool cli_request_and_present(struct cli *cli, void (*show)(const json_t *reply));
void cli_show_warnings(const json_t *reply);
/* Prints cli->error as a failure, and forgets it. Returns its exit code. */
int cli_report_failure(struct cli *cli);
