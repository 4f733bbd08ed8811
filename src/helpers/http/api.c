#include "helpers/http/api.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"

enum {
	MOST_REPLY_BYTES = 16 * 1024 * 1024,
};

bool api_misfit(const struct api *api, struct error *err)
{
	return failure(err, REASON_FAILED,
	               "%s did not answer as the API of %s does. An administrator should check the "
	               "kind, url and api_url of the forge %s in sandboxvm.conf.",
	               api->url, forge_kind_name(api->kind), api->name);
}

static char *forge_words(const json_t *reply)
{
	const json_t *detail = json_array_get(json_object_get(reply, "errors"), 0);
	const char *message = field_text_or(reply, "message", "no reason given");

	if (field_text(detail, "message"))
		return xasprintf("%s: %s", clip(message, 100),
		                 clip(field_text(detail, "message"), 300));
	if (field_text(detail, "field"))
		return xasprintf("%s: %s is %s", clip(message, 100),
		                 clip(field_text(detail, "field"), 40),
		                 clip(field_text_or(detail, "code", "wrong"), 40));
	return xasprintf("%s", clip(message, 400));
}

static bool explain(const struct api *api, const struct api_call *call, int64_t retry_seconds,
                    struct error *err)
{
	char *words = forge_words(api->reply);
	long status = api->status;
	enum reason reason = REASON_FAILED;
	const char *advice = "Look at the repository on the forge, then try again.";
	char *wait =
		xasprintf("Try again in %" PRId64 " s.", retry_seconds > 0 ? retry_seconds : 60);

	if (status < 400) {
		advice = "Redirects are not followed. If the repository has moved, use its new "
			 "name; otherwise an administrator should correct the forge's url.";
	} else if (status == 429 || status >= 500 ||
	           (status == 403 && (retry_seconds > 0 || strcasestr(words, "rate limit")))) {
		reason = REASON_BUSY;
		advice = wait;
	} else if (status == 401 || status == 403) {
		reason = REASON_AUTH_FAILED;
		advice = "An administrator should check the forge's credential and what it may do.";
	} else if (status == 404) {
		reason = REASON_NOT_FOUND;
		advice = "Check the names, and that the forge's credential may see the repository.";
	}
	error_set(err, reason, "The forge %s would not %s for %s (HTTP %ld, %s). %s", api->name,
	          call->doing, api->repository, status, words, advice);
	free(words);
	free(wait);
	return false;
}

static bool unreached(const struct api *api, const struct api_call *call, struct error *err)
{
	if (err->reason == REASON_CONNECT_FAILED)
		return failure(
			err, err->reason,
			"The service could not reach the forge %s to %s: %s. Check its network, "
			"and the forge's url, ca_file and proxy in sandboxvm.conf.",
			api->name, call->doing, err->message);
	if (err->reason == REASON_TIMEOUT)
		return failure(err, err->reason,
		               "The forge %s took too long to %s. Try again when it answers.",
		               api->name, call->doing);
	if (err->reason == REASON_TOO_LARGE)
		return api_misfit(api, err);
	return false;
}

bool api_send(struct api *api, const struct api_call *call, struct error *err,
              const char *url_format, ...)
{
	struct https_response response = {.body = SECRET_BUF};
	struct buf body = {0};
	va_list args;

	va_start(args, url_format);

	char *url = xvasprintf(url_format, args);

	va_end(args);
	if (call->body)
		json_append(&body, call->body);
	json_decref(call->body);

	struct https_request request = {
		.url = url,
		.method = call->method,
		.token = call->bearer ? call->bearer : api->token.data,
		.json = body.data,
		.most_bytes = MOST_REPLY_BYTES,
	};
	bool ok = https_send(api->https, &request, &response, err);

	if (!ok)
		unreached(api, call, err);
	json_decref(api->reply);
	api->status = ok ? response.status : 0;
	api->reply = json_loadb(buf_str(&response.body), response.body.len, JSON_ALLOW_NUL, NULL);
	if (ok && response.status / 100 != 2)
		ok = explain(api, call, response.retry_after_seconds, err);
	if (!ok && request.token)
		error_conceal(err, request.token);
	buf_free(&response.body);
	buf_free(&body);
	free(url);
	return ok;
}
