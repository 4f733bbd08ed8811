#include "helpers/ingress/http_request.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "protocol/ingress.h"

enum {
	LONGEST_CHUNK_LINE = 256,
	MOST_SIZE_DIGITS = 15,
};

static const char name_characters[] = "!#$%&'*+-.^_`|~0123456789abcdefghijklmnopqrstuvwxyz"
				      "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
static const char host_characters[] = "-._:[]0123456789abcdefghijklmnopqrstuvwxyz"
				      "ABCDEFGHIJKLMNOPQRSTUVWXYZ";

static bool has_control(const char *text, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if (((unsigned char)text[i] < ' ' && text[i] != '\t') || text[i] == 0x7f)
			return true;
	return false;
}

static char *trim(char *text)
{
	size_t len = strlen(text);

	while (len && strchr(" \t", text[len - 1]))
		text[--len] = '\0';
	return text + strspn(text, " \t");
}

static void take_target(struct http_request *request, char *target)
{
	struct buf kept = {0};
	char separator = '?';

	buf_adds(&kept, strsep(&target, "?"));
	for (const char *pair; (pair = strsep(&target, "&"));) {
		if (text_starts_with(pair, INGRESS_TOKEN_PARAMETER "=")) {
			replace_string(&request->query_token, strchr(pair, '=') + 1);
			continue;
		}
		buf_addf(&kept, "%c%s", separator, pair);
		separator = '&';
	}
	request->target = buf_take(&kept);
}

static bool take_request_line(struct http_request *request, char *line)
{
	const char *method = strsep(&line, " ");
	char *target = strsep(&line, " ");

	if (!*method || method[strspn(method, name_characters)] || !target || *target != '/' ||
	    strchr(target, '\t') || !(text_equal(line, "HTTP/1.1") || text_equal(line, "HTTP/1.0")))
		return false;
	take_target(request, target);
	request->is_navigation = text_equal(method, "GET");
	buf_addf(&request->head, "%s %s %s\r\n", method, request->target, line);
	return true;
}

/* A browser sends a host's cookies to all its ports, so those of other sandboxes come here too. */
static void take_cookies(struct http_request *request, char *cookies)
{
	struct buf kept = {0};

	for (char *cookie; (cookie = strsep(&cookies, ";"));) {
		cookie = trim(cookie);
		if (text_starts_with(cookie, INGRESS_COOKIE_PREFIX) && strchr(cookie, '='))
			strlist_add(&request->cookie_tokens, strchr(cookie, '=') + 1);
		else if (*cookie)
			buf_addf(&kept, "%s%s", kept.len ? "; " : "", cookie);
	}
	request->has_cookies |= kept.len > 0;
	if (kept.len)
		buf_addf(&request->head, "Cookie: %s\r\n", kept.data);
	buf_free(&kept);
}

/* Returns whether the header is ours, and so is not passed on as it is. */
static bool take_own_header(struct http_request *request, const char *name, char *value)
{
	if (strcasecmp(name, "Cookie") == 0)
		take_cookies(request, value);
	else if (strcasecmp(name, INGRESS_TOKEN_HEADER) == 0)
		strlist_add(&request->header_tokens, value);
	else if (strcasecmp(name, "Authorization") == 0 && strncasecmp(value, "Bearer ", 7) == 0 &&
	         text_starts_with(trim(value + 7), INGRESS_TOKEN_PREFIX))
		strlist_add(&request->header_tokens, trim(value + 7));
	else
		return strncasecmp(name, "X-Forwarded-", 12) == 0 ||
		       strcasecmp(name, "Forwarded") == 0 ||
		       strstr(value, INGRESS_TOKEN_PARAMETER "=");
	return true;
}

static bool take_framing(struct http_request *request, const char *name, const char *value)
{
	int64_t length;

	if (request->body.state != BODY_OVER)
		return false;
	if (strcasecmp(name, "Transfer-Encoding") == 0) {
		request->body.state = BODY_CHUNK_SIZE;
		return strcasecmp(value, "chunked") == 0;
	}
	if (!isdigit((unsigned char)*value) || !text_to_int(value, 0, INT64_MAX, &length))
		return false;
	request->body = (struct http_body){BODY_SIZED, (uint64_t)length};
	return true;
}

static bool take_header(struct http_request *request, char *line, bool *wants_html)
{
	const char *name = strsep(&line, ":");

	if (!line || !*name || name[strspn(name, name_characters)])
		return false;

	char *value = trim(line);

	if (strcasecmp(name, "Host") == 0) {
		if (request->host || !*value || value[strspn(value, host_characters)])
			return false;
		request->host = xstrdup(value);
	} else if (strcasecmp(name, "Content-Length") == 0 ||
	           strcasecmp(name, "Transfer-Encoding") == 0) {
		if (!take_framing(request, name, value))
			return false;
	} else if (strcasecmp(name, "Origin") == 0) {
		replace_string(&request->origin, value);
	} else if (strcasecmp(name, "Upgrade") == 0) {
		/* In HTTP/2, later requests would take their tokens past us. */
		if (strcasecmp(value, "websocket") != 0)
			return true;
		request->upgrades = true;
	}
	*wants_html |= strcasecmp(name, "Accept") == 0 && strstr(value, "text/html");
	if (!take_own_header(request, name, value))
		buf_addf(&request->head, "%s: %s\r\n", name, value);
	return true;
}

bool http_request_parse(struct http_request *request, const char *text, size_t len)
{
	bool wants_html = false;

	*request = (struct http_request){0};
	for (const char *at = text, *end; (end = memmem(at, len - (size_t)(at - text), "\r\n", 2));
	     at = end + 2) {
		if (end == at) {
			request->is_navigation &= wants_html && !request->upgrades;
			if (request->body.state == BODY_SIZED && !request->body.left)
				request->body.state = BODY_OVER;
			return request->target != NULL;
		}

		char *line = xmemdup(at, (size_t)(end - at));
		bool ok;

		if (has_control(at, (size_t)(end - at)))
			ok = false;
		else if (at == text)
			ok = take_request_line(request, line);
		else
			ok = take_header(request, line, &wants_html);
		free_wiped(line);
		if (!ok)
			break;
	}
	return false;
}

void http_request_clear(struct http_request *request)
{
	buf_free(&request->head);
	free(request->target);
	free(request->host);
	free(request->origin);
	free_wiped(request->query_token);
	strlist_free(&request->header_tokens);
	strlist_free(&request->cookie_tokens);
}

static ssize_t take_chunk_size(struct http_body *body, const char *data, size_t len)
{
	const char *end =
		memmem(data, len < LONGEST_CHUNK_LINE ? len : LONGEST_CHUNK_LINE, "\r\n", 2);
	size_t digits = 0;

	if (!end)
		return len < LONGEST_CHUNK_LINE ? 0 : -1;
	while (isxdigit((unsigned char)data[digits]))
		digits++;
	if (!digits || digits > MOST_SIZE_DIGITS || (data + digits != end && data[digits] != ';') ||
	    has_control(data, (size_t)(end - data)))
		return -1;
	body->left = strtoull(data, NULL, 16);
	body->state = body->left ? BODY_CHUNK : BODY_LAST_CHUNK;
	return end + 2 - data;
}

ssize_t http_body_take(struct http_body *body, const char *data, size_t len)
{
	switch (body->state) {
	case BODY_SIZED:
	case BODY_CHUNK:
		len = len < body->left ? len : (size_t)body->left;
		body->left -= len;
		if (!body->left)
			body->state = body->state == BODY_CHUNK ? BODY_CHUNK_END : BODY_OVER;
		return (ssize_t)len;
	case BODY_CHUNK_SIZE:
		return take_chunk_size(body, data, len);
	case BODY_CHUNK_END:
	case BODY_LAST_CHUNK:
		if (len < 2)
			return 0;
		/* Trailers are refused, since they could carry a token past us. */
		body->state = body->state == BODY_CHUNK_END ? BODY_CHUNK_SIZE : BODY_OVER;
		return memcmp(data, "\r\n", 2) == 0 ? 2 : -1;
	case BODY_OVER:
		break;
	}
	return 0;
}
