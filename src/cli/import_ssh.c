#include "cli/import_ssh.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/bounds.h"
#include "base/text.h"
#include "cli/import_ssh_match.h"

enum {
	/* Chains that refer to each other can branch at every hop. */
	MOST_ROUTES_PER_HOST = 64,
};

struct importer {
	struct import_plan *plan;
	const char *path;
	struct directives list;
	size_t depth;
	size_t routes; /* followed for the current host */
};

/* A name as ssh would be given it: by a person, or as a step of ProxyJump. */
struct hop {
	const char *alias;
	const char *user; /* NULL, 0 and NULL leave these three to the configuration */
	int port;
	const char *via;
	const char *source; /* what asks for it */
};

static char *place(struct importer *importer, const struct hop *hop);

/* The file if it exists: as ssh would find it, or beside a configuration that was copied here. */
static char *find_file(struct importer *importer, const struct ssh_settings *settings,
                       const char *source, const char *written)
{
	struct import_plan *plan = importer->plan;
	char *expanded = ssh_settings_expand(settings, plan, source, written);

	if (!expanded)
		return NULL;

	char *path = import_expand_home(plan, expanded);
	char *beside = import_path_beside(importer->path, path);

	if (!import_path_exists(plan, path))
		replace_string(&path, import_path_exists(plan, beside) ? beside : NULL);
	free(beside);
	free(expanded);
	return path;
}

/* ssh offers each in turn, and a VM has one: the first that exists. */
static char *first_existing(struct importer *importer, const struct ssh_settings *settings,
                            const char *source, const struct strlist *files)
{
	char *chosen = NULL;

	for (size_t i = 0; i < files->len; i++) {
		char *path = find_file(importer, settings, source, files->items[i]);

		if (path && chosen && !text_equal(path, chosen))
			import_warning(
				importer->plan, source,
				"%s is used, and not %s. If a test then fails, change it with "
				"`sandboxvm vm edit NAME --key-file FILE`.",
				chosen, path);
		if (!chosen)
			chosen = xstrdup(path);
		free(path);
	}
	return chosen;
}

static void list_keys(const struct ssh_settings *settings, struct strlist *keys)
{
	if (!settings->identities.len)
		strlist_split(keys, "~/.ssh/id_rsa ~/.ssh/id_ecdsa ~/.ssh/id_ed25519", " ");
	for (size_t i = 0; i < settings->identities.len; i++) {
		char *key = xstrdup(settings->identities.items[i]), *dot = strrchr(key, '.');

		/* Naming the public half selects a key in an agent. We need the other half. */
		if (dot && text_equal(dot, ".pub"))
			*dot = '\0';
		if (strcasecmp(key, "none") != 0)
			strlist_add(keys, key);
		free(key);
	}
}

static void choose_credential(struct importer *importer, const struct ssh_settings *settings,
                              struct import_host *host)
{
	const struct directive *named = settings->first[KEYWORD_IDENTITY_FILE];
	const struct directive *certified = settings->first[KEYWORD_CERTIFICATE_FILE];
	struct import_plan *plan = importer->plan;
	struct strlist keys = {0};

	list_keys(settings, &keys);
	if (plan->default_key && (!named || !keys.len))
		host->key_file = xstrdup(plan->default_key);
	else
		host->key_file = first_existing(importer, settings,
		                                named ? named->source : importer->path, &keys);
	if (certified)
		host->cert_file = first_existing(importer, settings, certified->source,
		                                 &settings->certificates);
	if (!host->key_file && named && keys.len)
		import_problem(plan, named->source,
		               "The key %s of %s does not exist. Correct it, or leave the host "
		               "out with --skip.",
		               clip(keys.items[0], 200), clip(settings->alias, 80));
	else if (!host->key_file)
		import_problem(
			plan, host->source,
			"%s has no IdentityFile, and ~/.ssh has no default key. Give one with "
			"--key-file, or leave the host out with --skip.",
			clip(settings->alias, 80));
	strlist_free(&keys);
}

/* `ssh -W %h:%p HOST` is how a jump was written before ProxyJump. Returns HOST, or NULL. */
static const char *jump_of_command(const struct strlist *words)
{
	const char *slash = strrchr(words->items[0], '/'), *jump = NULL;
	bool forwards = false;

	if (!text_equal(slash ? slash + 1 : words->items[0], "ssh"))
		return NULL;
	for (size_t i = 1; i < words->len; i++) {
		const char *word = words->items[i], *next = words->items[i + 1];

		if ((text_equal(word, "-W") || text_equal(word, "-qW")) &&
		    (text_equal(next, "%h:%p") || text_equal(next, "[%h]:%p"))) {
			forwards = true;
			i++;
		} else if (*word != '-' && !jump) {
			jump = word;
		} else if (*word != '-' || word[1 + strspn(word + 1, "qaxT")]) {
			return NULL;
		}
	}
	return forwards ? jump : NULL;
}

/* Splits [ssh://][USER@]HOST[:PORT] in place. */
static bool parse_hop(char *text, struct hop *hop)
{
	int64_t port = 0;

	if (text_starts_with(text, "ssh://"))
		text += strlen("ssh://");

	char *at = strrchr(text, '@');

	if (at) {
		*at = '\0';
		hop->user = text;
		text = at + 1;
	}

	char *rest = text + strcspn(text, *text == '[' ? "]" : ":");

	if (*text == '[' && *rest) {
		text++;
		*rest++ = '\0';
	}
	if (*rest && (*rest != ':' || !text_to_int(rest + 1, 1, 65535, &port)))
		return false;
	*rest = '\0';
	hop->alias = text;
	hop->port = (int)port;
	return *text && *text != '[' && (!hop->user || *hop->user);
}

/* Places each hop behind the one before it, and returns the last one's name. */
static char *place_chain(struct importer *importer, const char *source, const char *chain)
{
	struct strlist steps = {0};
	char *via = NULL;

	strlist_split(&steps, chain, ",");
	if (!steps.len || steps.len > MAX_JUMP_HOSTS)
		import_problem(importer->plan, source, "ProxyJump takes 1 to %d hosts.",
		               MAX_JUMP_HOSTS);
	for (size_t i = 0; steps.len <= MAX_JUMP_HOSTS && i < steps.len && (via || !i); i++) {
		struct hop hop = {.via = via, .source = source};
		char *name = NULL;

		if (parse_hop(steps.items[i], &hop))
			name = place(importer, &hop);
		else
			import_problem(importer->plan, source,
			               "\"%s\" is not a list of jump hosts. Write each as "
			               "[USER@]HOST[:PORT].",
			               clip(chain, 80));
		free(via);
		via = name;
	}
	strlist_free(&steps);
	return via;
}

/* The name of the jump host, "" for none, or NULL after a problem. The caller frees it. */
static char *choose_route(struct importer *importer, const struct ssh_settings *settings)
{
	const struct directive *line = settings->first[KEYWORD_PROXY_JUMP];

	if (!line || strcasecmp(line->words.items[0], "none") == 0)
		return xstrdup("");

	const char *written = line->keyword == KEYWORD_PROXY_JUMP ? line->words.items[0]
	                                                          : jump_of_command(&line->words);

	if (!written) {
		import_problem(importer->plan, line->source,
		               "%s is reached by a ProxyCommand, and the service runs no such "
		               "program. Use ProxyJump, or leave the host out with --skip.",
		               clip(settings->alias, 80));
		return NULL;
	}
	if (importer->depth == MAX_JUMP_HOSTS || ++importer->routes > MOST_ROUTES_PER_HOST) {
		import_problem(
			importer->plan, line->source,
			"These jump hosts form a loop, or a chain of more than %d. Give the first "
			"one `ProxyJump none`.",
			MAX_JUMP_HOSTS);
		return NULL;
	}

	char *chain = ssh_settings_expand(settings, importer->plan, line->source, written);

	importer->depth++;

	char *via = chain ? place_chain(importer, line->source, chain) : NULL;

	importer->depth--;
	free(chain);
	return via;
}

static bool describe(struct importer *importer, const struct hop *hop, struct import_host *host)
{
	struct ssh_settings settings = {.alias = hop->alias, .user = hop->user, .port = hop->port};

	ssh_settings_resolve(&settings, &importer->list, importer->plan);
	host->host = xstrdup(settings.hostname);
	host->user = xstrdup(settings.user);
	host->port = settings.port;
	host->source = xstrdup(settings.source ? settings.source : hop->source);
	host->via = hop->via ? xstrdup(hop->via) : choose_route(importer, &settings);

	choose_credential(importer, &settings, host);
	ssh_settings_free(&settings);
	return host->key_file && host->via;
}

/* Whether the hop leads somewhere else than `ssh ALIAS`, which has the first claim to the name. */
static bool is_variant(struct importer *importer, const struct hop *hop,
                       const struct import_host *host)
{
	struct ssh_settings plain = {.alias = hop->alias};

	ssh_settings_resolve(&plain, &importer->list, importer->plan);

	const struct import_host *namesake = import_plan_find(importer->plan, hop->alias);
	bool differs = namesake && !import_host_same_login(namesake, host);

	if (plain.source && !namesake) {
		char *route = hop->via ? choose_route(importer, &plain) : xstrdup(host->via);

		differs = !text_equal(plain.user, host->user) || plain.port != host->port ||
		          !text_equal(route, host->via);
		free(route);
	}
	ssh_settings_free(&plain);
	return differs;
}

/* A jump host's name is made from how it was written, so it is the same at the next import. */
static char *name_jump_host(struct importer *importer, const struct hop *hop,
                            const struct import_host *host)
{
	struct buf name = {0};

	if (!isalnum((unsigned char)hop->alias[0]))
		buf_adds(&name, "jump");
	buf_adds(&name, hop->alias);
	if (is_variant(importer, hop, host)) {
		size_t plain_len = name.len;

		if (hop->user)
			buf_addf(&name, "-%s", hop->user);
		if (hop->port)
			buf_addf(&name, "-%d", hop->port);
		if (hop->via)
			buf_addf(&name, "-via-%s", hop->via);
		if (name.len == plain_len)
			buf_adds(&name, "-jump");
	}
	for (size_t i = 0; i < name.len; i++)
		if (!isalnum((unsigned char)name.data[i]) && !strchr("._", name.data[i]))
			name.data[i] = '-';
	if (name.len > MAX_NAME_LEN)
		buf_truncate(&name, MAX_NAME_LEN);
	return buf_take(&name);
}

/* Adds the host unless it is there. Returns its name, to be freed, or NULL after a problem. */
static char *place(struct importer *importer, const struct hop *hop)
{
	struct import_host host = {0};

	if (!describe(importer, hop, &host)) {
		import_host_clear(&host);
		return NULL;
	}

	char *name = importer->depth ? name_jump_host(importer, hop, &host) : xstrdup(hop->alias);
	const struct import_host *earlier = import_plan_find(importer->plan, name);

	host.name = xstrdup(name);
	if (earlier && import_host_same_login(earlier, &host))
		import_host_clear(&host);
	else if (!import_plan_add(importer->plan, &host))
		replace_string(&name, NULL);
	return name;
}

/* A Host line in a file that is included only for other names doesn't count. */
static bool is_declared(struct importer *importer, const char *alias)
{
	struct ssh_settings settings = {.alias = alias};

	ssh_settings_resolve(&settings, &importer->list, importer->plan);

	bool declared = settings.source;

	ssh_settings_free(&settings);
	return declared;
}

void import_ssh_config(struct import_plan *plan, const char *path, const char *text)
{
	struct importer importer = {.plan = plan, .path = path};
	struct strlist aliases = {0};

	directives_read(&importer.list, plan, path, text);
	for (size_t i = 0; i < importer.list.len; i++) {
		const struct directive *line = &importer.list.items[i];

		for (size_t j = 0; line->keyword == KEYWORD_HOST && j < line->words.len; j++)
			if (!strpbrk(line->words.items[j], "*?!"))
				strlist_add_once(&aliases, line->words.items[j]);
	}
	for (size_t i = 0; i < aliases.len; i++, importer.routes = 0)
		if (import_plan_wants(plan, aliases.items[i]) &&
		    is_declared(&importer, aliases.items[i]))
			free(place(&importer,
			           &(struct hop){.alias = aliases.items[i], .source = path}));
	strlist_free(&aliases);
	directives_free(&importer.list);
}
