#include "helpers/http/token.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "helpers/common/start.h"
#include "protocol/catalog/request.h"

enum {
	MOST_RETRIES = 5,
	LONGEST_LIFE_SECONDS = 24 * 60 * 60,
};

static bool ask_azure(struct https *https, const struct https_request *request,
                      struct https_response *response, struct error *err)
{
	if (https_send(https, request, response, err))
		return true;
	if (err->reason == REASON_TOO_LARGE)
		error_set(err, err->reason, "Azure's answer is over the cap on bytes.");
	if (err->reason == REASON_CONNECT_FAILED)
		error_set(
			err, err->reason,
			"The service could not reach Azure: %s. Check its network, and the azure_ "
			"settings in sandboxvm.conf.",
			err->message);
	return false;
}

bool azure_send(struct https *https, const struct https_request *request,
                struct https_response *response, struct error *err)
{
	for (int retries = 0; ask_azure(https, request, response, err); retries++) {
		if (response->status != 429 && response->status != 503 && response->status != 504)
			return true;

		int64_t seconds = response->retry_after_seconds > 0 ? response->retry_after_seconds
		                                                    : 1 << retries;

		if (retries == MOST_RETRIES ||
		    seconds >= (https->deadline.at_ms - clock_steady_ms()) / 1000)
			return failure(
				err, REASON_BUSY,
				"Azure is throttling or busy (HTTP %ld). Try again in %" PRId64
				" s.",
				response->status, seconds);
		if (!https_wait(https, seconds * 1000, err))
			break;
	}
	return false;
}

/* Only its codes are repeated: its description may quote what was sent. */
static bool explain_refusal(const struct https_response *response, const char *scope,
                            struct error *err)
{
	json_t *reply = json_loadb(buf_str(&response->body), response->body.len, 0, NULL);
	const char *code = field_text_or(reply, "error", "");

	error_set(err, REASON_AUTH_FAILED,
	          "Entra refused the scope's credential (HTTP %ld, %.*s, AADSTS%lld). An "
	          "administrator can replace it: sandboxvm scope edit %s --secret-stdin",
	          response->status, (int)strspn(code, "abcdefghijklmnopqrstuvwxyz_") % 64, code,
	          (long long)json_integer_value(
			  json_array_get(json_object_get(reply, "error_codes"), 0)),
	          scope);
	json_decref(reply);
	return false;
}

bool job_entra(struct client *client, const struct http_job *job, struct http_answer *last)
{
	char *url = xasprintf("%s/%s/oauth2/v2.0/token", client->url, job->azure.tenant);
	struct https_response response = {.body = SECRET_BUF};
	struct buf form = SECRET_BUF;

	buf_addf(&form, "grant_type=client_credentials&client_id=%s&scope=", job->azure.client_id);
	percent_encode(&form, job->azure.api_url);
	buf_adds(&form, "%2F.default&client_secret=");
	percent_encode(&form, buf_str(&client->data));

	struct https_request request = {
		.url = url, .form = form.data, .most_bytes = MOST_SIGN_IN_BYTES};
	bool ok = azure_send(&client->https, &request, &response, &last->error);

	if (ok && response.status != 200)
		ok = explain_refusal(&response, job->azure.scope, &last->error);
	if (ok)
		buf_add(&client->out, response.body.data, response.body.len);
	buf_free(&response.body);
	buf_free(&form);
	free(url);
	return ok;
}

/* A scope's program names no lifetime. It renews its token when it must, or after a refusal. */
static bool adopt(struct token *token, const json_t *sign_in, struct error *err)
{
	static const char *const keys[] = {"access_token", "accessToken", "token"};
	int64_t seconds = field_int(sign_in, "expires_in", -1);
	const char *text = NULL;

	for (size_t i = 0; !text && i < ARRAY_LEN(keys); i++)
		text = field_text(sign_in, keys[i]);
	if (!is_bearer_token(text))
		return failure(err, REASON_AUTH_FAILED,
		               "The sign-in gave no usable access token. An administrator should "
		               "check the scope's credential.");
	if (seconds < 0 || seconds > LONGEST_LIFE_SECONDS)
		seconds = LONGEST_LIFE_SECONDS;
	buf_truncate(&token->text, 0);
	buf_adds(&token->text, text);
	token->renew_at_ms = clock_steady_ms() + seconds * 900;
	return true;
}

bool token_renew(struct token *token, struct client *client, struct error *err)
{
	struct http_job job;

	if (!https_wait(&client->https, 0, err))
		return false;
	helper_send(&client->service, &(struct message){.type = HTTP_NEEDS_SIGN_IN});
	if (!job_receive(client, &job))
		return failure(err, REASON_CANCELLED, "Cancelled.");
	if (job.azure.refusal)
		return failure(err, (enum reason)job.azure.reason, "%s", job.azure.refusal);

	json_t *sign_in = json_loadb(buf_str(&client->data), client->data.len, 0, NULL);
	bool ok = adopt(token, sign_in, err);

	json_decref(sign_in);
	buf_free(&client->data);
	return ok;
}
