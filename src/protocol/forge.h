/* The forges of the configuration file, and the names of what is on them. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

enum {
	COMMIT_ID_LEN = 40,
	MAX_BRANCH_LEN = 200,
};

enum forge_kind {
	FORGE_GITHUB,
	FORGE_GITEA,
};

struct forge {
	char *name;
	enum forge_kind kind;
	char *url;     /* "https://git.example.com:3000/prefix", with no slash at the end */
	char *api_url; /* likewise; always set */
	char *host;    /* of url: lower case, no port, an IPv6 address in brackets */
	int port;      /* of url */
	char *ca_file; /* NULL: the system's */
	char *proxy;   /* NULL: none */
	int proxy_port;
	struct strlist repositories; /* patterns of those that may be proposed to */
};

struct forges {
	struct forge *items;
	size_t len;
};

struct forge forge_copy(const struct forge *forge);
void forge_clear(struct forge *forge);
void forges_clear(struct forges *forges);
const char *forge_kind_name(enum forge_kind kind);

const struct forge *forges_by_name(const struct forges *forges, const char *name,
                                   struct error *err);
/*
 * The forge of a remote URL (https, http, ssh or git@host:path), of HOST/OWNER/NAME, or of
 * OWNER/NAME if only one forge can be meant. The caller frees *repository, which is OWNER/NAME.
 */
const struct forge *forges_resolve(const struct forges *forges, const char *text, char **repository,
                                   struct error *err);
/* Whether the repository may be proposed to. Fails with forbidden. */
bool forge_admits(const struct forge *forge, const char *repository, struct error *err);

/* OWNER/NAME. What passes these checks is safe in a URL's path and as an argument. */
bool repository_check(const char *repository, struct error *err);
bool branch_check(const char *branch, struct error *err);
/* A whole id, in lower case. */
bool commit_check(const char *commit, struct error *err);
