#include "helpers/http/https.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/bounds.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"

enum {
	LOOK_EVERY_MS = 200,
	MOST_CERTIFICATE_BYTES = 16 * 1024 * 1024,
};

/* Most of the files in the system's directory are in its bundle too. */
static void add_certificates(struct buf *all, const char *path)
{
	struct buf pem = {0};
	struct error ignored;

	if (read_file(path, MOST_CERTIFICATE_BYTES, &pem, &ignored) &&
	    !strstr(buf_str(all), buf_str(&pem)))
		buf_addf(all, "%s\n", buf_str(&pem));
	buf_free(&pem);
}

void https_trust_system(struct https *https)
{
	const curl_version_info_data *built = curl_version_info(CURLVERSION_NOW);
	glob_t found = {0};

	if (built->cainfo)
		add_certificates(&https->certificates, built->cainfo);
	if (!built->capath)
		return;

	/* OpenSSL goes by a hash of the subject, and a number. */
	char *pattern = xasprintf("%s/????????.[0-9]", built->capath);

	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		add_certificates(&https->certificates, found.gl_pathv[i]);
	globfree(&found);
	free(pattern);
}

bool https_wait(const struct https *https, int64_t ms, struct error *err)
{
	if (deadline_wait(deadline_within(https->deadline, ms), -1, 0) == WAIT_CANCELLED)
		return failure(err, REASON_CANCELLED, "Cancelled.");
	if (clock_steady_ms() >= https->deadline.at_ms)
		return failure(err, REASON_TIMEOUT, "Timed out.");
	return true;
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

static size_t drop(UNUSED char *data, size_t size, size_t count, UNUSED void *argument)
{
	return size * count;
}

static void describe(CURL *curl, const struct https *https, const struct https_request *request)
{
	struct curl_blob certificates = {(char *)buf_str(&https->certificates),
	                                 https->certificates.len, CURL_BLOB_NOCOPY};

	curl_easy_setopt(curl, CURLOPT_URL, request->url);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "sandboxvm/" SANDBOXVM_VERSION);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_SECONDS);
	curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, request->drops_body ? drop : keep);
	curl_easy_setopt(curl, CURLOPT_DNS_CACHE_TIMEOUT, -1L);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
	/* Or a cancel would wait for a name server. */
	curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
#endif
	curl_easy_setopt(curl, CURLOPT_CAINFO, NULL);
	curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
	curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &certificates);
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

static bool transfer(struct https *https, CURL *curl, struct error *err)
{
	struct curl_waitfd cancel = {.fd = https->deadline.cancel_fd, .events = CURL_WAIT_POLLIN};
	char detail[CURL_ERROR_SIZE] = "";
	int running = 1, queued;
	bool ok;

	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
	curl_multi_add_handle(https->connections, curl);
	while ((ok = https_wait(https, 0, err))) {
		if (curl_multi_perform(https->connections, &running) != CURLM_OK || !running)
			break;
		curl_multi_poll(https->connections, &cancel, 1, LOOK_EVERY_MS, NULL);
	}

	const CURLMsg *message = curl_multi_info_read(https->connections, &queued);

	https->code = message ? message->data.result : CURLE_OPERATION_TIMEDOUT;
	curl_multi_remove_handle(https->connections, curl);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);
	if (ok && https->code != CURLE_OK)
		return failure(err, REASON_CONNECT_FAILED, "%s",
		               *detail ? detail : curl_easy_strerror(https->code));
	return ok;
}

static curl_socket_t refuse_socket(void *found, UNUSED curlsocktype purpose,
                                   UNUSED struct curl_sockaddr *address)
{
	*(bool *)found = true;
	return CURL_SOCKET_BAD;
}

/*
 * A request that gets no socket leaves the addresses in libcurl's cache. That way libcurl reads
 * the address and the proxy variables, and chooses whom to look up.
 */
static void look_up(struct https *https, const char *url, bool without_proxy)
{
	CURL *curl = curl_easy_init();
	bool found = false;

	if (!curl)
		abort();
	describe(curl, https, &(struct https_request){.url = url});
	if (without_proxy)
		curl_easy_setopt(curl, CURLOPT_PROXY, "");
	curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, refuse_socket);
	curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, &found);
	transfer(https, curl, &https->unreachable);
	if (found)
		https->unreachable.reason = REASON_NONE;
	curl_easy_cleanup(curl);
}

/* The first of these that is set, as libcurl chooses. It never reads HTTP_PROXY. */
static const char *proxy_in_environment(const char *url)
{
	bool is_https = strncasecmp(url, "https:", strlen("https:")) == 0;
	const char *const names[] = {is_https ? "https_proxy" : "http_proxy",
	                             is_https ? "HTTPS_PROXY" : "", "all_proxy", "ALL_PROXY"};

	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		const char *value = getenv(names[i]);

		if (value && *value)
			return value;
	}
	return "";
}

void https_look_up(struct https *https, const char *url)
{
	const char *proxy = https->proxy ? https->proxy : proxy_in_environment(url);

	https->connections = curl_multi_init();
	if (!https->connections)
		abort();
	look_up(https, url, false);
	if (https->unreachable.reason)
		return;
	/* These are told an address. Behind any other, the name may be unknown to this host. */
	if (text_matches("socks://*", proxy, true) || text_matches("socks?://*", proxy, true))
		look_up(https, url, true);
}

bool https_send(struct https *https, const struct https_request *request,
                struct https_response *response, struct error *err)
{
	if (https->unreachable.reason)
		return failure(err, https->unreachable.reason, "%s", https->unreachable.message);

	struct download download = {.body = &response->body, .most = request->most_bytes};
	struct curl_slist *headers = curl_slist_append(NULL, "Expect:");
	curl_off_t retry_after = 0;
	CURL *curl = curl_easy_init();

	if (!curl)
		abort();
	if (request->json)
		headers = curl_slist_append(headers, "Content-Type: application/json");
	describe(curl, https, request);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, &download);
	buf_truncate(&response->body, 0);

	bool ok = transfer(https, curl, err);

	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response->status);
	curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
	response->retry_after_seconds = retry_after;
	curl_easy_cleanup(curl);
	curl_slist_free_all(headers);
	if (download.too_large)
		return failure(err, REASON_TOO_LARGE, "The answer is over the cap on bytes.");
	return ok;
}
