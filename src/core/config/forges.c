/* The forges list of sandboxvm.conf. */
#include "core/config/forges.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "core/config/settings.h"
#include "protocol/web_address.h"

static bool read_name(struct forge *forge, const char *text, struct error *err)
{
	forge->name = xstrdup(text);
	return name_check("forge", text, err);
}

static bool read_kind(struct forge *forge, const char *text, struct error *err)
{
	forge->kind = strcasecmp(text, "gitea") == 0 ? FORGE_GITEA : FORGE_GITHUB;
	if (strcasecmp(text, forge_kind_name(forge->kind)) == 0)
		return true;
	return failure(err, REASON_INVALID,
	               "\"%s\" is not a kind of forge. Use \"github\" or \"gitea\".", text);
}

/* The text is not quoted back: it may hold a password. */
static bool parse_address(const char *field, const char *text, struct web_address *address,
                          struct error *err)
{
	if (!web_address_parse(text, address))
		return failure(
			err, REASON_INVALID,
			"A forge's %s must be https://, a host, and perhaps a port and a path. "
			"Leave out spaces, and any user name, password or query.",
			field);
	if (address->secure || web_address_is_loopback(address))
		return true;
	return failure(err, REASON_INVALID,
	               "Tokens would travel to %s in the clear. Use https://, with ca_file for a "
	               "private authority; http:// is for loopback only.",
	               address->host);
}

static bool read_url(struct forge *forge, const char *text, struct error *err)
{
	struct web_address address;

	if (!parse_address("url", text, &address, err))
		return false;
	forge->url = web_address_format(&address);
	forge->host = xstrdup(address.host);
	forge->port = address.port;
	return true;
}

static bool read_api_url(struct forge *forge, const char *text, struct error *err)
{
	struct web_address address;

	if (!parse_address("api_url", text, &address, err))
		return false;
	forge->api_url = web_address_format(&address);
	return true;
}

static bool read_ca_file(struct forge *forge, const char *text, struct error *err)
{
	forge->ca_file = xstrdup(text);
	return setting_check_path(text, err);
}

static bool read_proxy(struct forge *forge, const char *text, struct error *err)
{
	struct web_address address;

	if (!web_address_parse(text, &address) || address.secure || strlen(address.path) > 1)
		return failure(
			err, REASON_INVALID,
			"A forge's proxy must be http://, a host and a port. Leave out any user "
			"name or password.");
	forge->proxy = xasprintf("http://%s:%d", address.host, address.port);
	forge->proxy_port = address.port;
	return true;
}

static bool read_pattern(struct forge *forge, const char *text, struct error *err)
{
	char *sample = xstrdup(text);

	for (char *at = sample; (at = strpbrk(at, "*?"));)
		*at = 'x';

	bool ok = repository_check(sample, err);

	free(sample);
	strlist_add(&forge->repositories, text);
	if (ok)
		return true;
	return failure(err, REASON_INVALID,
	               "\"%s\" is not a pattern of repositories. Write OWNER/NAME, such as "
	               "\"acme/site\", \"acme/*\" or \"*/*\", one in each pair of quotes.",
	               text);
}

static const struct field {
	const char *name;
	bool (*read)(struct forge *forge, const char *text, struct error *err);
	bool optional;
} fields[] = {
	{"name", read_name, false},      {"kind", read_kind, false},
	{"url", read_url, false},        {"repositories", read_pattern, false},
	{"api_url", read_api_url, true}, {"ca_file", read_ca_file, true},
	{"proxy", read_proxy, true},
};

static const struct field *find_field(const char *name, struct error *err)
{
	for (size_t i = 0; i < ARRAY_LEN(fields); i++)
		if (text_equal(fields[i].name, name))
			return &fields[i];
	error_set(err, REASON_INVALID,
	          "A forge has no \"%s\". Use name, kind, url, repositories, api_url, ca_file and "
	          "proxy; `sandboxvm credential` takes its tokens and keys.",
	          name);
	return NULL;
}

static bool read_text(struct forge *forge, const struct field *field, const config_setting_t *node,
                      struct error *err)
{
	const char *text = config_setting_get_string(node);

	if (!text)
		return failure(err, REASON_INVALID, "A forge's %s must be %s in double quotes.",
		               field->name,
		               field->read == read_pattern ? "a list of texts" : "one text");
	if (field->optional && !*text)
		return true;
	return field->read(forge, text, err);
}

static bool read_field(struct forge *forge, const config_setting_t **at, struct error *err)
{
	const config_setting_t *node = *at;
	const struct field *field = find_field(config_setting_name(node), err);

	if (!field)
		return false;
	if (field->read != read_pattern ||
	    !(config_setting_is_array(node) || config_setting_is_list(node)))
		return read_text(forge, field, node, err);
	for (unsigned i = 0; i < (unsigned)config_setting_length(node); i++) {
		*at = config_setting_get_elem(node, i);
		if (!read_text(forge, field, *at, err))
			return false;
	}
	return true;
}

static char *usual_api_url(const struct forge *forge)
{
	if (forge->kind == FORGE_GITEA)
		return xasprintf("%s/api/v1", forge->url);
	if (text_equal(forge->host, "github.com") || text_matches("*.ghe.com", forge->host, false))
		return xasprintf("https://api.%s", forge->host);
	return xasprintf("%s/api/v3", forge->url);
}

static bool check_addresses(const struct forge *forge, struct error *err)
{
	if (forge->kind == FORGE_GITHUB && strchr(strstr(forge->url, "://") + 3, '/'))
		return failure(err, REASON_INVALID,
		               "GitHub's url ends at the host. Put the owner in repositories.");
	if (!forge->proxy ||
	    (text_starts_with(forge->url, "https:") && text_starts_with(forge->api_url, "https:")))
		return true;
	return failure(err, REASON_INVALID,
	               "The proxy would see this forge's tokens. Use https://, or remove proxy.");
}

static bool read_forge(struct forge *forge, const config_setting_t **at, struct error *err)
{
	const config_setting_t *group = *at;

	if (!config_setting_is_group(group))
		return setting_misfit(SETTING_FORGES, err);
	for (unsigned i = 0; i < (unsigned)config_setting_length(group); i++) {
		*at = config_setting_get_elem(group, i);
		if (!read_field(forge, at, err))
			return false;
	}
	*at = group;
	for (size_t i = 0; i < ARRAY_LEN(fields); i++)
		if (!fields[i].optional && !config_setting_get_member(group, fields[i].name))
			return failure(err, REASON_INVALID,
			               "This forge has no %s. Write, for example: forges = %s;",
			               fields[i].name, setting_specs[SETTING_FORGES].example);
	if (!forge->api_url)
		forge->api_url = usual_api_url(forge);
	return check_addresses(forge, err);
}

static bool check_unique(const struct forges *forges, const struct forge *last, struct error *err)
{
	for (const struct forge *other = forges->items; other < last; other++) {
		if (text_equal(other->name, last->name))
			return failure(err, REASON_INVALID,
			               "Two forges are named \"%s\". Rename one.", last->name);
		if (text_equal(other->url, last->url))
			return failure(err, REASON_INVALID,
			               "The forge \"%s\" has this url too. Make the two one.",
			               other->name);
	}
	return true;
}

bool forges_read(struct forges *forges, struct strlist *descriptions, const config_setting_t **at,
                 struct error *err)
{
	const config_setting_t *list = *at;
	size_t count = (size_t)config_setting_length(list);

	if (!config_setting_is_array(list) && !config_setting_is_list(list))
		return setting_misfit(SETTING_FORGES, err);
	forges->items = xcalloc(count + 1, sizeof(*forges->items));
	while (forges->len < count) {
		*at = config_setting_get_elem(list, (unsigned)forges->len);

		struct forge *forge = &forges->items[forges->len++];

		if (!read_forge(forge, at, err))
			return false;
		if (!check_unique(forges, forge, err))
			return false;

		char *description = xasprintf("%s: %s at %s", forge->name,
		                              forge_kind_name(forge->kind), forge->url);

		strlist_add(descriptions, description);
		free(description);
	}
	return true;
}
