#include "helpers/ingress/admit.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "protocol/ingress.h"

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

static const char *find_token(const struct port *port, const struct strlist *tokens)
{
	for (size_t i = 0; i < tokens->len; i++)
		if (ingress_token_fits(tokens->items[i], port->token_digest))
			return tokens->items[i];
	return NULL;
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

static bool names_this_sandbox(const struct port *port, const char *header)
{
	return *port->own_name &&
	       (host_is(header, port->own_address) || host_is(header, port->own_name));
}

/* Otherwise any web page could reach an anonymous port, by pointing a name of its own at us. */
static bool names_this_host(const struct port *port, const char *header)
{
	if (!header || *header == '[' || names_this_sandbox(port, header))
		return true;

	char *name = xmemdup(header, strcspn(header, ":"));
	struct in_addr address;
	bool known = inet_pton(AF_INET, name, &address) == 1 ||
	             strcasecmp(name, "localhost") == 0 || strcasecmp(name, port->front->host) == 0;

	free(name);
	return known;
}

/* Moves the token from the address bar, where the page's scripts could read it, to a cookie. */
static void redirect(const struct port *port, const struct http_request *request,
                     struct buf *response)
{
	char *headers =
		xasprintf("Location: %s://%s%s\r\nSet-Cookie: " INGRESS_COOKIE_PREFIX
	                  "%d=%s; Path=/; HttpOnly; SameSite=Lax%s\r\n",
	                  front_scheme(port->front), request->host, request->target, port->number,
	                  request->query_token, port->front->tls ? "; Secure" : "");

	admit_respond(response, "303 See Other", headers, "The token is now in a cookie.");
	free_wiped(headers);
}

/* Under any other name, the cookies that come or that a page can read may be another sandbox's. */
static bool needs_own_name(const struct port *port, const struct http_request *request)
{
	return *port->own_name && request->host &&
	       (request->is_navigation || request->has_cookies) &&
	       !names_this_sandbox(port, request->host);
}

static void redirect_to_own_name(const struct port *port, const struct http_request *request,
                                 struct buf *response)
{
	/* A tunnel may have another port at its near end. */
	const char *near_port = strrchr(request->host, ':');
	struct buf headers = SECRET_BUF;

	buf_addf(&headers, "Location: http://%s%s%s", port->own_name,
	         near_port && !strchr(near_port, ']') ? near_port : "", request->target);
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

bool admit_request(const struct port *port, const struct http_request *request, const char **token,
                   struct buf *response)
{
	*token = NULL;
	if (needs_own_name(port, request)) {
		redirect_to_own_name(port, request, response);
		return false;
	}
	if (!port->token_digest) {
		if (names_this_host(port, request->host))
			return true;
		admit_respond(
			response, "421 Misdirected Request", "",
			"This host is not known by that name. Use the URL that `sandboxvm box "
			"exposed` shows, or ask an administrator to set ingress_host.");
		return false;
	}
	if (ingress_token_fits(request->query_token, port->token_digest)) {
		*token = request->query_token;
		if (!request->is_navigation || !request->host)
			return true;
		redirect(port, request, response);
		return false;
	}
	*token = find_token(port, &request->header_tokens);
	if (!*token && is_same_origin(request))
		*token = find_token(port, &request->cookie_tokens);
	if (*token)
		return true;
	admit_respond(response, "401 Unauthorized", "WWW-Authenticate: Bearer\r\n",
	              "This needs the token that `sandboxvm box expose` printed. Send it as "
	              "\"Authorization: Bearer TOKEN\", or add ?" INGRESS_TOKEN_PARAMETER
	              "=TOKEN to the URL.");
	return false;
}
