/* The table of settings, and the values held for them. Private to src/config. */
#pragma once

#include "core/config/config.h"

enum setting_type {
	TYPE_BOOL,
	TYPE_INT,
	TYPE_TEXT,
	TYPE_LIST,
	TYPE_RULES,
	TYPE_FORGES,
};

struct setting_spec {
	const char *name;
	enum setting_type type;
	int64_t initial, min, max;
	const char *initial_list; /* separated by spaces */
	/* Of a text, or of each item of a list. */
	bool (*check)(const char *text, struct error *err);
	const char *example; /* of a value in the file, where the type doesn't say enough */
	const char *help;
};

extern const struct setting_spec setting_specs[SETTING_COUNT];

/* In rising order of precedence. */
enum source {
	SOURCE_DEFAULT,
	SOURCE_FILE,
	SOURCE_STORE,
	SOURCE_COUNT,
};

struct value {
	bool given;
	int64_t number; /* also a switch */
	char *text;
	struct strlist list; /* for rules and forges, a description of each */
};

struct config {
	bool shared;
	struct value values[SETTING_COUNT][SOURCE_COUNT];
	struct site_spec rules;
	struct forges forges;
};

/* Whether a number or switch may be given this value, whatever the other settings are. */
bool setting_accepts(const struct config *config, enum setting setting, int64_t number,
                     struct error *err);
/* Says what the setting takes. Returns false. */
bool setting_misfit(enum setting setting, struct error *err);
bool setting_check_path(const char *text, struct error *err);
bool timeout_fits(const struct config *config, int64_t seconds, struct error *err);

/* Fills the SOURCE_FILE values. */
bool config_read_values(struct config *config, const char *path, struct error *err);
