/* A request that waits for the service. It is answered by its deadline, whatever happens. */
#pragma once

#include "mcp/server.h"

struct task {
	LIST_ENTRY(task) entry;
	struct server *server;
	struct rpc_request request;
	const struct tool *tool; /* NULL while listing tools */
	json_t *arguments;
	int64_t started_at, deadline;
	int64_t due; /* of on_due; a tool may bring it forward */

	/* Each may be NULL. Without on_due, the task fails for want of an answer. */
	void (*on_due)(struct task *task);
	void (*on_end)(struct task *task, bool cancelled);
	void (*describe_progress)(const struct task *task, struct buf *out);
	void *data;

	void (*on_message)(struct task *task, const struct message *message);
	json_t *progress_token;
	int64_t progress_count;
};

/* Takes over the request. params are the request's. */
struct task *task_new(struct server *server, struct rpc_request *request, const json_t *params);
struct task *task_find(const struct server *server, const json_t *id);
size_t tasks_count(const struct server *server);
/* One call to the service at a time; it is forgotten when the task ends. Takes over params. */
void task_call(struct task *task, const char *method, json_t *params,
               void (*on_message)(struct task *task, const struct message *message));

/* Each of these ends the task, and takes over the JSON. */
void task_reply(struct task *task, json_t *result);
/* A tool's result, which fits its output schema. */
void task_answer(struct task *task, json_t *structured, bool is_error);
void task_fail(struct task *task, const struct error *err);
void task_fail_unanswered(struct task *task);
void task_cancel(struct task *task);
/* If the message is a failure, ends the task with it and returns true. */
bool task_relay_failure(struct task *task, const struct message *message);

int64_t tasks_due(const struct server *server);
/* Reports progress, and answers what is due. */
void tasks_tick(struct server *server);
/* Answers every task with what it has. */
void tasks_expire(struct server *server);
/* Shortens a result's message: an agent has no command line, and must not go looking for one. */
void drop_command_line_advice(json_t *result);
