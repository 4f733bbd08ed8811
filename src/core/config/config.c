#include "core/config/config.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "core/config/settings.h"
#include "protocol/marker.h"

static bool is_file_only(enum setting setting)
{
	return setting >= SETTING_COMMAND_ALLOWLIST;
}

struct config *config_load(const char *path, bool shared, struct error *err)
{
	struct config *config = xcalloc(1, sizeof(*config));
	struct stat file;

	config->shared = shared;
	for (size_t i = 0; i < SETTING_COUNT; i++) {
		struct value *value = &config->values[i][SOURCE_DEFAULT];

		value->number = setting_specs[i].initial;
		if (setting_specs[i].initial_list)
			strlist_split(&value->list, setting_specs[i].initial_list, " ");
	}
	config->values[SETTING_ALLOW_SELF_APPROVAL][SOURCE_DEFAULT].number = !shared;

	/* A link that leads nowhere is an error: its rules must not lapse in silence. */
	if (lstat(path, &file) < 0 && errno == ENOENT)
		return config;
	if (config_read_values(config, path, err))
		return config;
	config_free(config);
	return NULL;
}

void config_free(struct config *config)
{
	if (!config)
		return;
	for (size_t i = 0; i < SETTING_COUNT; i++) {
		for (size_t source = 0; source < SOURCE_COUNT; source++) {
			free(config->values[i][source].text);
			strlist_free(&config->values[i][source].list);
		}
	}
	site_spec_clear(&config->rules);
	forges_clear(&config->forges);
	free(config);
}

static enum source source_of(const struct config *config, enum setting setting)
{
	enum source source = SOURCE_STORE;

	while (source != SOURCE_DEFAULT && !config->values[setting][source].given)
		source--;
	return source;
}

static const struct value *value_of(const struct config *config, enum setting setting)
{
	return &config->values[setting][source_of(config, setting)];
}

int64_t config_int(const struct config *config, enum setting setting)
{
	int64_t number = value_of(config, setting)->number;
	int64_t max_timeout = value_of(config, SETTING_COMMAND_TIMEOUT_MAX)->number;

	/* Lowering the maximum lowers the usual limit with it. */
	return setting == SETTING_COMMAND_TIMEOUT && number > max_timeout ? max_timeout : number;
}

bool config_bool(const struct config *config, enum setting setting)
{
	return value_of(config, setting)->number != 0;
}

const char *config_text(const struct config *config, enum setting setting)
{
	return value_of(config, setting)->text;
}

const struct strlist *config_list(const struct config *config, enum setting setting)
{
	return &value_of(config, setting)->list;
}

const struct site_spec *config_site_rules(const struct config *config)
{
	return &config->rules;
}

const struct forges *config_forges(const struct config *config)
{
	return &config->forges;
}

static bool parse_switch(const char *text, int64_t *number)
{
	static const char *const words[] = {"false", "true", "off", "on", "no", "yes", "0", "1"};

	for (size_t i = 0; i < ARRAY_LEN(words); i++) {
		if (strcasecmp(text, words[i]) == 0) {
			*number = (int64_t)(i % 2);
			return true;
		}
	}
	return false;
}

/* A setting in seconds also takes a duration, such as 30m. */
static bool parse_number(const struct setting_spec *spec, const char *text, int64_t *number)
{
	struct error ignored;
	int64_t ms;

	if (text_to_int(text, INT64_MIN, INT64_MAX, number))
		return true;
	if (!strstr(spec->name, "_seconds") || strchr(text, '.') ||
	    !duration_parse(text, &ms, &ignored) || ms % 1000)
		return false;
	*number = ms / 1000;
	return true;
}

static bool parse_typed(const struct config *config, enum setting setting, const char *text,
                        int64_t *number, struct error *err)
{
	const struct setting_spec *spec = &setting_specs[setting];

	if (spec->type == TYPE_TEXT)
		return spec->check(text, err);
	if (spec->type == TYPE_BOOL && !parse_switch(text, number))
		return setting_misfit(setting, err);
	if (spec->type != TYPE_BOOL && !parse_number(spec, text, number))
		return setting_misfit(setting, err);
	return setting_accepts(config, setting, *number, err);
}

bool config_check(const struct config *config, enum setting setting, const char *text,
                  struct error *err)
{
	int64_t number = 0;

	if (is_file_only(setting))
		return failure(err, REASON_INVALID,
		               "%s can be set only in the configuration file. Edit sandboxvm.conf, "
		               "then restart the service.",
		               setting_name(setting));
	if (!text)
		return true;
	if (!parse_typed(config, setting, text, &number, err))
		return false;
	if (setting == SETTING_COMMAND_TIMEOUT)
		return timeout_fits(config, number, err);
	return true;
}

void config_override(struct config *config, enum setting setting, const char *text)
{
	struct value *value = &config->values[setting][SOURCE_STORE];
	struct error ignored;

	/* Checked again, since a store may move from a personal service to a shared one. */
	value->given = false;
	if (text && !is_file_only(setting))
		value->given = parse_typed(config, setting, text, &value->number, &ignored);
	if (setting_specs[setting].type == TYPE_TEXT)
		replace_string(&value->text, value->given ? text : NULL);
}

/* All of a webhook's address but the host may be a secret. */
static char *host_only(const char *url)
{
	const char *host = strstr(url, "://") + 3;
	int scheme_len = (int)(host - url);
	const char *end = host + strcspn(host, "/?#");
	const char *at = memrchr(host, '@', (size_t)(end - host));

	if (at)
		host = at + 1;
	return xasprintf("%.*s%.*s%s", scheme_len, url, (int)(end - host), host,
	                 *end && end[1] ? "/" MASK_MARKER : end);
}

static void set_value(json_t *object, const char *key, enum setting setting,
                      const struct value *value)
{
	enum setting_type type = setting_specs[setting].type;

	if (type == TYPE_BOOL) {
		set_bool(object, key, value->number != 0);
	} else if (type == TYPE_INT) {
		set_int(object, key, value->number);
	} else if (type != TYPE_TEXT) {
		set_list(object, key, &value->list);
	} else if (setting == SETTING_NOTIFY_WEBHOOK && value->text) {
		char *shown = host_only(value->text);

		set_text(object, key, shown);
		free(shown);
	} else {
		set_text(object, key, value->text);
	}
}

json_t *config_describe(const struct config *config, enum setting setting)
{
	static const char *const sources[] = {"default", "file", "store"};
	static const char *const types[] = {"boolean", "integer", "text", "list", "list", "list"};
	const struct setting_spec *spec = &setting_specs[setting];
	struct value value = *value_of(config, setting);
	json_t *object = json_object();

	value.number = config_int(config, setting);
	set_text(object, "name", spec->name);
	set_value(object, "value", setting, &value);
	set_value(object, "default", setting, &config->values[setting][SOURCE_DEFAULT]);
	set_text(object, "source", sources[source_of(config, setting)]);
	set_text(object, "type", types[spec->type]);
	set_bool(object, "file_only", is_file_only(setting));
	set_text(object, "help", spec->help);
	return object;
}
