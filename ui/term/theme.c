#include "ui/term/theme.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/conf_file.h"
#include "base/io.h"
#include "base/text.h"

enum {
	MAX_THEME_BYTES = 64 * 1024
};

static const struct {
	const char *name, *text;
} shipped[] = {
#include "themes.inc"
};

static const char *const face_names[FACE_COUNT] = {
#define X(id, name) name,
	FACES(X)
#undef X
};

static const char *const attribute_names[] = {"bold", "dim", "italic", "underline", "reverse"};
static const char *const colour_names[] = {
	"default",     "black",        "red",           "green",       "yellow",
	"blue",        "magenta",      "cyan",          "white",       "bright-black",
	"bright-red",  "bright-green", "bright-yellow", "bright-blue", "bright-magenta",
	"bright-cyan", "bright-white"};

static int index_in_any_case(const char *word, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strcasecmp(word, names[i]) == 0)
			return (int)i;
	return -1;
}

/* A colour as struct look has it, or -1. */
static int parse_colour(const char *word)
{
	int64_t index;

	if (text_to_int(word, 0, 255, &index))
		return (int)index + 1;
	if (word[0] == '#' && strlen(word) == 7 && strspn(word + 1, "0123456789abcdefABCDEF") == 6)
		return palette_nearest((int)strtol(word + 1, NULL, 16), 256) + 1;
	return index_in_any_case(word, colour_names, ARRAY_LEN(colour_names));
}

/* Reads words such as "bold white on red". */
static bool parse_look(const char *text, struct look *look, struct error *err)
{
	struct strlist words = {0};
	const char *bad = NULL;
	bool has_foreground = false;

	*look = (struct look){0};
	strlist_split(&words, text, " \t,");
	for (size_t i = 0; i < words.len && !bad; i++) {
		bool behind = strcasecmp(words.items[i], "on") == 0 && i + 1 < words.len;
		const char *word = words.items[i += behind];
		int attribute =
			index_in_any_case(word, attribute_names, ARRAY_LEN(attribute_names));
		int colour = parse_colour(word);

		if (attribute >= 0 && !behind)
			look->attributes |= 1U << attribute;
		else if (colour < 0 || (has_foreground && !behind))
			bad = word;
		else
			*(behind ? &look->background : &look->foreground) = colour;
		has_foreground |= colour >= 0;
	}
	if (bad)
		error_set(err, REASON_INVALID,
		          "\"%s\" doesn't fit here. Write a look like \"bold white on red\"; a "
		          "colour is a name, 0 to 255 or #rrggbb.",
		          clip(bad, 40));
	strlist_free(&words);
	return !bad;
}

static bool read_role(struct theme *theme, const char *name, const config_setting_t *setting,
                      struct error *err)
{
	const char *role = config_setting_name(setting), *text = config_setting_get_string(setting);
	int face = text_index(role, face_names, FACE_COUNT);
	struct nearest nearest = {.typed = role};
	struct error cause;

	if (face < 0) {
		for (size_t i = 0; i < FACE_COUNT; i++)
			nearest_offer(&nearest, face_names[i]);
		return conf_file_reject(name, setting, err, "there is no role \"%s\". Try \"%s\".",
		                        role, nearest.best ? nearest.best : face_names[0]);
	}
	if (!text)
		return conf_file_reject(name, setting, err,
		                        "%s needs a look in quotes, such as \"bold green\".", role);
	if (!parse_look(text, &theme->looks[face], &cause))
		return conf_file_reject(name, setting, err, "%s", cause.message);
	return true;
}

bool theme_parse(struct theme *theme, const char *name, const char *text, size_t len,
                 struct error *err)
{
	config_t config;
	const config_setting_t *setting;

	config_init(&config);

	bool ok = conf_file_parse(&config, name, text, len, err);

	for (unsigned i = 0;
	     ok && (setting = config_setting_get_elem(config_root_setting(&config), i)); i++)
		ok = read_role(theme, name, setting, err);
	config_destroy(&config);
	return ok;
}

static bool load_shipped(struct theme *theme, const char *name, struct error *err)
{
	struct nearest nearest = {.typed = name};

	for (size_t i = 0; i < ARRAY_LEN(shipped); i++) {
		if (text_equal(name, shipped[i].name))
			return theme_parse(theme, name, shipped[i].text, strlen(shipped[i].text),
			                   err);
		nearest_offer(&nearest, shipped[i].name);
	}
	return failure(err, REASON_NOT_FOUND, "There is no theme \"%s\". Try \"%s\".",
	               clip(name, 63), nearest.best ? nearest.best : "default");
}

static bool load_file(struct theme *theme, const char *path, struct error *err)
{
	struct buf text = {0};
	bool ok = read_file(path, MAX_THEME_BYTES, &text, err);

	if (ok)
		ok = theme_parse(theme, path, buf_str(&text), text.len, err);
	buf_free(&text);
	return ok;
}

bool theme_load(struct theme *theme, const char *name, const char *directory, struct error *err)
{
	struct theme loaded = {0};

	if (!name_check("theme name", name, err))
		return false;
	if (!load_shipped(&loaded, "default", err))
		return false;

	char *path = directory ? xasprintf("%s/%s.conf", directory, name) : NULL;
	bool ok = true;

	if (path && access(path, F_OK) == 0)
		ok = load_file(&loaded, path, err);
	else if (!text_equal(name, "default"))
		ok = load_shipped(&loaded, name, err);
	if (ok)
		*theme = loaded;
	free(path);
	return ok;
}

void theme_names(const char *directory, struct strlist *names)
{
	DIR *listing = directory ? opendir(directory) : NULL;

	for (size_t i = 0; i < ARRAY_LEN(shipped); i++)
		strlist_add(names, shipped[i].name);
	for (struct dirent *entry; listing && (entry = readdir(listing));) {
		char *suffix = strrchr(entry->d_name, '.');

		if (text_equal(suffix, ".conf") && entry->d_name[0] != '.') {
			char *name = xmemdup(entry->d_name, (size_t)(suffix - entry->d_name));

			strlist_add_once(names, name);
			free(name);
		}
	}
	if (listing)
		closedir(listing);
	strlist_sort(names);
}
