#include "protocol/forge.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "protocol/web_address.h"

struct forge forge_copy(const struct forge *forge)
{
	struct forge copy = *forge;

	copy.name = xstrdup(forge->name);
	copy.url = xstrdup(forge->url);
	copy.api_url = xstrdup(forge->api_url);
	copy.host = xstrdup(forge->host);
	copy.ca_file = xstrdup(forge->ca_file);
	copy.proxy = xstrdup(forge->proxy);
	copy.repositories = strlist_copy(&forge->repositories);
	return copy;
}

void forge_clear(struct forge *forge)
{
	free(forge->name);
	free(forge->url);
	free(forge->api_url);
	free(forge->host);
	free(forge->ca_file);
	free(forge->proxy);
	strlist_free(&forge->repositories);
	*forge = (struct forge){0};
}

void forges_clear(struct forges *forges)
{
	for (size_t i = 0; i < forges->len; i++)
		forge_clear(&forges->items[i]);
	free(forges->items);
	*forges = (struct forges){0};
}

const char *forge_kind_name(enum forge_kind kind)
{
	return kind == FORGE_GITHUB ? "github" : "gitea";
}

/* Takes over what. */
static void say_missing(const struct forges *forges, char *what, struct error *err)
{
	struct buf known = {0};

	for (size_t i = 0; i < forges->len; i++)
		buf_addf(&known, "%s%s (%s)", i ? ", " : "", forges->items[i].name,
		         forges->items[i].url);
	error_set(
		err, REASON_NOT_FOUND,
		"No forge is set up %s. An administrator can add one to forges in sandboxvm.conf.",
		what);
	if (forges->len)
		error_set(err, REASON_NOT_FOUND, "%s It has: %s.", err->message, buf_str(&known));
	buf_free(&known);
	free(what);
}

const struct forge *forges_by_name(const struct forges *forges, const char *name, struct error *err)
{
	for (size_t i = 0; i < forges->len; i++)
		if (text_equal(forges->items[i].name, name))
			return &forges->items[i];
	say_missing(forges, xasprintf("under the name \"%s\"", clip(name, 80)), err);
	return NULL;
}

bool forge_admits(const struct forge *forge, const char *repository, struct error *err)
{
	if (!repository_check(repository, err))
		return false;
	for (size_t i = 0; i < forge->repositories.len; i++)
		if (text_matches(forge->repositories.items[i], repository, true))
			return true;
	return failure(err, REASON_FORBIDDEN,
	               "Changes may not be proposed to %s. An administrator can add it to the "
	               "repositories of the forge %s in sandboxvm.conf.",
	               repository, forge->name);
}

/* A remote, taken apart. */
struct remote {
	char *url;  /* of a web remote, without a user or password */
	char *host; /* of any other, if it names one */
	char *path; /* of any other */
};

static void split_remote(const char *text, struct remote *remote)
{
	const char *scheme_end = strstr(text, "://");
	const char *host = scheme_end ? scheme_end + 3 : text;
	const char *user_end = memrchr(host, '@', strcspn(host, "/"));
	const char *slash = strchr(host, '/');

	if (user_end)
		host = user_end + 1;
	if (scheme_end && !text_starts_with(text, "ssh://")) {
		char *bare = xasprintf("%.*s%s", (int)(scheme_end + 3 - text), text, host);
		struct web_address address;

		if (web_address_parse(bare, &address))
			remote->url = web_address_format(&address);
		free(bare);
		return;
	}

	size_t len = strcspn(host, ":/");

	if (scheme_end || host[len] == ':' || (slash && strchr(slash + 1, '/'))) {
		remote->host = xmemdup(host, len);
		if (scheme_end)
			remote->path = xstrdup(slash ? slash + 1 : "");
		else
			remote->path = xstrdup(host + len + 1);
	} else if (!user_end) {
		remote->path = xstrdup(text);
	}
}

/* The repository that remote names on this forge, or NULL. */
static char *repository_on(const struct forge *forge, const struct remote *remote)
{
	const char *path = remote->path;
	size_t len = strlen(forge->url);
	struct error ignored;

	if (remote->url && strncmp(remote->url, forge->url, len) == 0 && remote->url[len] == '/')
		path = remote->url + len + 1;
	if (!path || (remote->host && strcasecmp(remote->host, forge->host) != 0))
		return NULL;
	len = strlen(path);

	char *repository =
		xmemdup(path, len > 4 && text_equal(path + len - 4, ".git") ? len - 4 : len);

	if (repository_check(repository, &ignored))
		return repository;
	free(repository);
	return NULL;
}

/* Counts the forges that remote could be on, and gives the last. */
static size_t candidates(const struct forges *forges, const struct remote *remote,
                         bool admitted_only, const struct forge **found)
{
	size_t count = 0;
	struct error ignored;

	for (size_t i = 0; i < forges->len; i++) {
		char *repository = repository_on(&forges->items[i], remote);

		if (repository &&
		    (!admitted_only || forge_admits(&forges->items[i], repository, &ignored))) {
			*found = &forges->items[i];
			count++;
		}
		free(repository);
	}
	return count;
}

/* The text is not quoted back whole: a remote URL may hold a password. */
static void say_unresolved(const struct forges *forges, const struct remote *remote,
                           struct error *err)
{
	if (remote->url)
		say_missing(forges, xasprintf("for %s", clip(remote->url, 300)), err);
	else if (remote->host)
		say_missing(
			forges,
			xasprintf("for %s/%s", clip(remote->host, 100), clip(remote->path, 200)),
			err);
	else if (!remote->path)
		error_set(err, REASON_INVALID,
		          "That is not a repository. Give OWNER/NAME, or its https address.");
	else if (repository_check(remote->path, err))
		say_missing(forges, xasprintf("for %s", remote->path), err);
}

const struct forge *forges_resolve(const struct forges *forges, const char *text, char **repository,
                                   struct error *err)
{
	struct remote remote = {0};
	const struct forge *found = NULL;

	split_remote(text, &remote);

	size_t count = candidates(forges, &remote, false, &found);

	if (!count)
		say_unresolved(forges, &remote, err);
	if (count > 1 && candidates(forges, &remote, true, &found) != 1) {
		error_set(
			err, REASON_INVALID,
			"That repository could be on more than one forge. Give its https address.");
		found = NULL;
	}
	*repository = found ? repository_on(found, &remote) : NULL;
	free(remote.url);
	free(remote.host);
	free(remote.path);
	return found;
}
