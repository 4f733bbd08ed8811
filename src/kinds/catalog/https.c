#include "kinds/catalog/https.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>

#include "base/bounds.h"
#include "base/clock.h"

enum {
	MOST_RETRIES = 5,
	LOOK_EVERY_MS = 200,
};

void https_prepare(void)
{
	static bool prepared;

	if (!prepared)
		curl_global_init(CURL_GLOBAL_DEFAULT);
	prepared = true;
}

void https_close(struct https *https)
{
	curl_multi_cleanup(https->connections);
}

bool https_wait(const struct https *https, int fd, int64_t ms, struct error *err)
{
	struct pollfd watched[] = {{https->cancel_fd, POLLIN, 0}, {fd, POLLIN, 0}};
	int64_t left = https->deadline_ms - clock_steady_ms();

	if (left > 0)
		poll(watched, ARRAY_LEN(watched), (int)(ms < left ? ms : left));
	if (watched[0].revents)
		return failure(err, REASON_CANCELLED, "Cancelled.");
	return clock_steady_ms() < https->deadline_ms || failure(err, REASON_TIMEOUT, "Timed out.");
}

struct download {
	struct buf *body;
	size_t most;
	bool too_large;
};

static size_t keep(char *data, size_t size, size_t count, void *argument)
{
	struct download *download = argument;

	download->too_large = download->body->len + size * count > download->most;
	if (download->too_large)
		return 0;
	buf_add(download->body, data, size * count);
	return size * count;
}

static void describe(CURL *curl, const struct https *https, const struct https_request *request)
{
	curl_easy_setopt(curl, CURLOPT_URL, request->url);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "sandboxvm/" SANDBOXVM_VERSION);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_SECONDS);
	curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep);
	if (https->ca_file) {
		curl_easy_setopt(curl, CURLOPT_CAINFO, https->ca_file);
		curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
	}
	if (https->proxy) {
		curl_easy_setopt(curl, CURLOPT_PROXY, https->proxy);
		curl_easy_setopt(curl, CURLOPT_NOPROXY, "");
	}
	if (request->form || request->json)
		curl_easy_setopt(curl, CURLOPT_POSTFIELDS,
		                 request->form ? request->form : request->json);
	curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
	if (request->token) {
		curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
		curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, request->token);
	}
}

static bool transfer(struct https *https, CURL *curl, CURLcode *code, struct error *err)
{
	struct curl_waitfd cancel = {.fd = https->cancel_fd, .events = CURL_WAIT_POLLIN};
	int running = 1, queued;
	bool ok = true;

	curl_multi_add_handle(https->connections, curl);
	while ((ok = https_wait(https, -1, 0, err)) &&
	       curl_multi_perform(https->connections, &running) == CURLM_OK && running)
		curl_multi_poll(https->connections, &cancel, 1, LOOK_EVERY_MS, NULL);

	const CURLMsg *message = curl_multi_info_read(https->connections, &queued);

	*code = message ? message->data.result : CURLE_FAILED_INIT;
	curl_multi_remove_handle(https->connections, curl);
	return ok;
}

bool https_send_once(struct https *https, const struct https_request *request,
                     struct https_response *response, struct error *err)
{
	struct download download = {.body = &response->body, .most = request->most_bytes};
	char detail[CURL_ERROR_SIZE] = "";
	curl_off_t retry_after = 0;
	CURL *curl = curl_easy_init();
	CURLcode code;

	if (!curl)
		return failure(err, REASON_FAILED, "libcurl could not start.");
	if (!https->connections)
		https->connections = curl_multi_init();

	struct curl_slist *headers =
		request->json ? curl_slist_append(NULL, "Content-Type: application/json") : NULL;

	describe(curl, https, request);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, &download);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
	buf_truncate(&response->body, 0);

	bool ok = transfer(https, curl, &code, err);

	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response->status);
	curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
	response->retry_after_seconds = retry_after;
	curl_easy_cleanup(curl);
	curl_slist_free_all(headers);
	if (ok && download.too_large)
		return failure(err, REASON_TOO_LARGE, "The answer is over the cap on bytes.");
	return ok && (code == CURLE_OK || failure(err, REASON_CONNECT_FAILED, "%s",
	                                          *detail ? detail : curl_easy_strerror(code)));
}

static bool ask_azure(struct https *https, const struct https_request *request,
                      struct https_response *response, struct error *err)
{
	if (https_send_once(https, request, response, err))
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

bool https_send(struct https *https, const struct https_request *request,
                struct https_response *response, struct error *err)
{
	for (int retries = 0; ask_azure(https, request, response, err); retries++) {
		if (response->status != 429 && response->status != 503 && response->status != 504)
			return true;

		int64_t seconds = response->retry_after_seconds > 0 ? response->retry_after_seconds
		                                                    : 1 << retries;

		if (retries == MOST_RETRIES ||
		    seconds >= (https->deadline_ms - clock_steady_ms()) / 1000)
			return failure(
				err, REASON_BUSY,
				"Azure is throttling or busy (HTTP %ld). Try again in %" PRId64
				" s.",
				response->status, seconds);
		if (!https_wait(https, -1, seconds * 1000, err))
			break;
	}
	return false;
}
