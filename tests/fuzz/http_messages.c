/* The service's readers of sandboxvm-http and sandboxvm-git: what they accept must be usable. */
#include <stdlib.h>
#include <string.h>

#include "protocol/git.h"
#include "protocol/http.h"

#define COMMIT "0123456789abcdef0123456789abcdef01234567"

static void require(bool holds)
{
	if (!holds)
		abort();
}

static void read_as_http(enum http_type type, const struct message *message)
{
	struct http_job job = {.type = type, .forge.app_id = "1", .pull.number = 1};
	struct http_answer answer;
	const struct forge_pull *pull = &answer.pull;

	if (!http_answer_read(&job, message, &answer))
		return;
	if (answer.needs_sign_in) {
		require(type == HTTP_AZURE || type == HTTP_SIGN_IN);
		return;
	}
	if (answer.error.reason) {
		require(*reason_name(answer.error.reason));
		return;
	}
	if (type == HTTP_FORGE || type == HTTP_DEFAULT_BRANCH || type == HTTP_VERSION)
		require(*answer.text && !strpbrk(answer.text, " \r\n"));
	if (type == HTTP_BRANCH_TIP)
		require(!*answer.text || strlen(answer.text) == COMMIT_ID_LEN);
	if (type == HTTP_PULL_GET || type == HTTP_PULL_UPDATE)
		require(pull->number == job.pull.number);
	if (pull->number)
		require(pull->state <= PULL_MERGED && pull->url && pull->title && pull->body &&
		        pull->head && pull->base);
}

static void read_as_git(enum git_type type, const struct message *message)
{
	struct git_job job = {.type = type, .commit = COMMIT};
	struct error err;

	if (!git_answer_read(&job, message, &err))
		return;

	size_t len = strlen(field_text_or(message->fields, "remote", ""));

	require(len == COMMIT_ID_LEN || (!len && (type != GIT_PUSH || err.reason)));
}

/* The input is a message's JSON, and then its data. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	json_error_t end;
	json_t *fields = json_loadb((const char *)data, len, JSON_DISABLE_EOF_CHECK, &end);
	size_t used = fields ? (size_t)end.position : 0;
	struct message message = {0, json_is_object(fields) ? fields : NULL,
	                          (const char *)data + used, len - used};

	for (message.type = MESSAGE_READY; message.type <= HTTP_NEEDS_SIGN_IN; message.type++) {
		for (enum http_type type = HTTP_PREPARE; type < HTTP_ANSWER; type++)
			read_as_http(type, &message);
		for (enum git_type type = GIT_CHECK; type < GIT_ANSWER; type++)
			read_as_git(type, &message);
	}
	json_decref(fields);
	return 0;
}
