#include "kinds/ingress/admit.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

void admit_respond(struct buf *response, const char *status, const char *headers, const char *text)
{
	struct buf body = {0};

	text_escape(&body, text, strlen(text), ESCAPE_KEEP_LINES);
	buf_addf(response,
	         "HTTP/1.1 %s\r\n%sContent-Type: text/plain; charset=utf-8\r\n"
	         "X-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\n"
	         "Content-Length: %zu\r\nConnection: close\r\n\r\n%s\n",
	         status, headers, body.len + 1, buf_str(&body));
	buf_free(&body);
}

static bool is_the_token(const struct exposure *exposure, const char *token)
{
	if (!token)
		return false;

	char *digest = ingress_token_digest(token);
	size_t len = strlen(digest);
	bool same = strlen(exposure->token_digest) == len &&
	            CRYPTO_memcmp(digest, exposure->token_digest, len) == 0;

	free(digest);
	return same;
}

static bool has_the_token(const struct exposure *exposure, const struct strlist *tokens)
{
	for (size_t i = 0; i < tokens->len; i++)
		if (is_the_token(exposure, tokens->items[i]))
			return true;
	return false;
}

/* A page from another sandbox is on the same site, so a browser would send the cookie for it. */
static bool is_same_origin(const struct http_request *request)
{
	const char *host = request->origin ? strstr(request->origin, "://") : NULL;

	return !request->origin ||
	       (host && request->host && strcasecmp(host + 3, request->host) == 0);
}

static bool host_is(const char *header, const char *name)
{
	size_t len = strcspn(header, ":");

	return len == strlen(name) && strncasecmp(header, name, len) == 0;
}

static bool names_this_sandbox(const struct exposure *exposure, const char *header)
{
	return exposure->ingress->separates &&
	       (host_is(header, exposure->own_address) || host_is(header, exposure->own_name));
}

/* Otherwise any web page could reach an anonymous port, by pointing a name of its own at us. */
static bool names_this_host(const struct exposure *exposure, const char *header)
{
	if (!header || *header == '[' || names_this_sandbox(exposure, header))
		return true;

	char *name = xmemdup(header, strcspn(header, ":"));
	struct in_addr address;
	bool known = inet_pton(AF_INET, name, &address) == 1 ||
	             strcasecmp(name, "localhost") == 0 ||
	             strcasecmp(name, exposure->ingress->host) == 0;

	free(name);
	return known;
}

/* Moves the token from the address bar, where the page's scripts could read it, to a cookie. */
static void redirect(const struct exposure *exposure, const struct http_request *request,
                     struct buf *response)
{
	char *headers = xasprintf("Location: %s://%s%s\r\nSet-Cookie: " INGRESS_COOKIE_PREFIX
	                          "%d=%s; Path=/; HttpOnly; SameSite=Lax%s\r\n",
	                          ingress_scheme(exposure->ingress), request->host, request->target,
	                          exposure->host_port, request->query_token,
	                          exposure->ingress->tls ? "; Secure" : "");

	admit_respond(response, "303 See Other", headers, "The token is now in a cookie.");
	free_wiped(headers);
}

/* Under any other name, the cookies that come or that a page can read may be another sandbox's. */
static bool needs_own_name(const struct exposure *exposure, const struct http_request *request)
{
	return exposure->ingress->separates && request->host &&
	       (request->is_navigation || request->has_cookies) &&
	       !names_this_sandbox(exposure, request->host);
}

static void redirect_to_own_name(const struct exposure *exposure,
                                 const struct http_request *request, struct buf *response)
{
	/* A tunnel may have another port at its near end. */
	const char *port = strrchr(request->host, ':');
	struct buf headers = SECRET_BUF;

	buf_addf(&headers, "Location: http://%s%s%s", exposure->own_name,
	         port && !strchr(port, ']') ? port : "", request->target);
	if (request->query_token)
		buf_addf(&headers, "%c" INGRESS_TOKEN_PARAMETER "=%s",
		         strchr(request->target, '?') ? '&' : '?', request->query_token);
	buf_adds(&headers, "\r\n");
	admit_respond(response, "307 Temporary Redirect", headers.data,
	              "Each sandbox has a host name of its own, which keeps its cookies from the "
	              "others. Follow this redirect, or use a URL that `sandboxvm box exposed` "
	              "shows.");
	buf_free(&headers);
}

bool admit_request(const struct exposure *exposure, const struct http_request *request,
                   struct buf *response)
{
	if (needs_own_name(exposure, request)) {
		redirect_to_own_name(exposure, request, response);
		return false;
	}
	if (!exposure->token_digest) {
		if (names_this_host(exposure, request->host))
			return true;
		admit_respond(
			response, "421 Misdirected Request", "",
			"This host is not known by that name. Use the URL that `sandboxvm box "
			"exposed` shows, or ask an administrator to set ingress_host.");
		return false;
	}
	if (is_the_token(exposure, request->query_token)) {
		if (!request->is_navigation || !request->host)
			return true;
		redirect(exposure, request, response);
		return false;
	}
	if (has_the_token(exposure, &request->header_tokens) ||
	    (is_same_origin(request) && has_the_token(exposure, &request->cookie_tokens)))
		return true;
	admit_respond(response, "401 Unauthorized", "WWW-Authenticate: Bearer\r\n",
	              "This needs the token that `sandboxvm box expose` printed. Send it as "
	              "\"Authorization: Bearer TOKEN\", or add ?" INGRESS_TOKEN_PARAMETER
	              "=TOKEN to the URL.");
	return false;
}
