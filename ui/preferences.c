#include "ui/preferences.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/conf_file.h"
#include "base/text.h"

enum {
	DEFAULT_ESCAPE_DELAY_MS = 50,
	LONGEST_ESCAPE_DELAY_MS = 10000,
};

static const char *environment(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static char *config_directory(void)
{
	const char *base = environment("XDG_CONFIG_HOME"), *home = environment("HOME");

	if (base && base[0] == '/')
		return xasprintf("%s/sandboxvm", base);
	return home ? xasprintf("%s/.config/sandboxvm", home) : NULL;
}

static bool read_keys(struct binding *bindings, const char *path, const config_setting_t *group,
                      struct error *err)
{
	const config_setting_t *setting;
	struct error cause;

	if (!config_setting_is_group(group))
		return conf_file_reject(path, group, err,
		                        "keys is a group. Write keys = { vm-test = \"T\"; };");
	for (unsigned i = 0; (setting = config_setting_get_elem(group, i)); i++) {
		const char *keys = config_setting_get_string(setting);

		if (!keys)
			return conf_file_reject(
				path, setting, err,
				"keys go in one pair of quotes, as in \"x Ctrl-X\".");
		if (!bindings_change(bindings, config_setting_name(setting), keys, &cause))
			return conf_file_reject(path, setting, err, "%s", cause.message);
	}
	return true;
}

static bool read_setting(struct preferences *preferences, const char *path,
                         const config_setting_t *setting, struct error *err)
{
	const char *name = config_setting_name(setting);
	bool *flag = NULL;

	if (text_equal(name, "mouse"))
		flag = &preferences->mouse;
	else if (text_equal(name, "bell"))
		flag = &preferences->bell;
	if (text_equal(name, "keys"))
		return read_keys(preferences->bindings, path, setting, err);
	if (flag) {
		*flag = config_setting_get_bool(setting);
		if (config_setting_type(setting) != CONFIG_TYPE_BOOL)
			return conf_file_reject(path, setting, err,
			                        "%s is true or false, without quotes.", name);
		return true;
	}
	if (!text_equal(name, "theme"))
		return conf_file_reject(
			path, setting, err,
			"there is no preference \"%s\". Use theme, mouse, bell or keys.", name);
	replace_string(&preferences->theme, config_setting_get_string(setting));
	if (!preferences->theme)
		return conf_file_reject(path, setting, err,
		                        "theme is a name in quotes, such as \"dark\".");
	return true;
}

static bool read_preferences(struct preferences *preferences, const char *path, struct error *err)
{
	const config_setting_t *setting;
	config_t config;

	config_init(&config);

	bool ok = conf_file_read(&config, path, err);

	for (unsigned i = 0;
	     ok && (setting = config_setting_get_elem(config_root_setting(&config), i)); i++)
		ok = read_setting(preferences, path, setting, err);
	config_destroy(&config);
	return ok;
}

static void set_defaults(struct preferences *preferences)
{
	*preferences = (struct preferences){
		.theme = xstrdup("default"), .bell = true, .bindings = bindings_new()};
}

bool preferences_load(struct preferences *preferences, struct error *err)
{
	const char *switched = environment("SANDBOXVM_RESTRICTED");
	const char *theme = environment("SANDBOXVM_THEME"), *delay = environment("ESCDELAY");
	bool restricted = switched && !text_equal(switched, "0"), ok = true;
	char *directory = restricted ? NULL : config_directory();
	char *path = directory ? xasprintf("%s/console.conf", directory) : NULL;
	int64_t delay_ms = DEFAULT_ESCAPE_DELAY_MS;

	set_defaults(preferences);
	if (path && access(path, F_OK) == 0)
		ok = read_preferences(preferences, path, err);
	if (!ok) {
		preferences_free(preferences);
		set_defaults(preferences);
	}
	if (theme)
		replace_string(&preferences->theme, theme);
	if (delay)
		text_to_int(delay, 0, LONGEST_ESCAPE_DELAY_MS, &delay_ms);
	preferences->escape_delay_ms = (int)delay_ms;
	preferences->restricted = restricted;
	preferences->theme_directory = directory ? xasprintf("%s/themes", directory) : NULL;
	free(directory);
	free(path);
	return ok;
}

void preferences_free(struct preferences *preferences)
{
	free(preferences->theme);
	free(preferences->theme_directory);
	free(preferences->bindings);
}
