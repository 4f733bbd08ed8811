/* The settings in force: a stored value wins over the file's, and that over the default. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"
#include "base/strlist.h"
#include "protocol/forge.h"
#include "protocol/judgement.h"

enum setting {
	SETTING_TOOLS_ENABLED,
	SETTING_COMMAND_TIMEOUT,
	SETTING_COMMAND_TIMEOUT_MAX,
	SETTING_READ_TIMEOUT_MAX,
	SETTING_WRITE_SHELL_SECONDS,
	SETTING_SHELL_SECONDS_MAX,
	SETTING_MAX_SESSIONS,
	SETTING_MAX_FOLLOWS,
	SETTING_MAX_SHELLS,
	SETTING_MAX_FORWARDS,
	SETTING_FORWARD_SECONDS,
	SETTING_FORWARD_MAX_SECONDS,
	SETTING_IDLE_CONNECTION,
	SETTING_AUTO_INSTALL,
	SETTING_APPROVAL_TTL,
	SETTING_APPROVAL_REPEAT_MAX,
	SETTING_ALLOW_SELF_APPROVAL,
	SETTING_USER_CONNECTIONS,
	SETTING_USER_QUEUED_RUNS,
	SETTING_USER_PENDING_REQUESTS,
	SETTING_UPLOAD_MIB,
	SETTING_USER_UPLOAD_MIB,
	SETTING_RETENTION_DAYS,
	SETTING_IDLE_EXIT,
	SETTING_BOX_SESSIONS,
	SETTING_BOX_SHELLS,
	SETTING_BOX_SHELL_SECONDS,
	SETTING_INGRESS_CONNECTIONS,
	SETTING_WORKSPACE_GROUP,
	SETTING_WORKSPACE_IMAGE,
	SETTING_WORKSPACE_TIER,
	SETTING_WORKSPACE_IDLE,
	SETTING_WORKSPACE_KEEP,
	SETTING_USER_WORKSPACES,
	SETTING_WORKSPACE_PROGRAMS,
	SETTING_WORKSPACE_PROGRAMS_DENIED,
	/* The rest can be set in the file only. */
	SETTING_COMMAND_ALLOWLIST,
	SETTING_NOTIFY_COMMAND,
	SETTING_NOTIFY_WEBHOOK,
	SETTING_EVENT_LOG,
	SETTING_SYSLOG,
	SETTING_INGRESS_ADDRESS,
	SETTING_INGRESS_HOST,
	SETTING_INGRESS_FIRST_PORT,
	SETTING_INGRESS_LAST_PORT,
	SETTING_INGRESS_CERTIFICATE,
	SETTING_INGRESS_KEY,
	SETTING_MASK_PATTERNS,
	SETTING_AZURE_LOGIN,
	SETTING_AZURE_GRAPH,
	SETTING_AZURE_MANAGEMENT,
	SETTING_AZURE_CA_FILE,
	SETTING_FORGES,
	SETTING_RULES,
	SETTING_COUNT,
};

struct config;

/* A missing file gives the defaults. */
struct config *config_load(const char *path, bool shared, struct error *err);
void config_free(struct config *config);

int64_t config_int(const struct config *config, enum setting setting);
bool config_bool(const struct config *config, enum setting setting);
/* NULL when unset. */
const char *config_text(const struct config *config, enum setting setting);
const struct strlist *config_list(const struct config *config, enum setting setting);
const struct site_spec *config_site_rules(const struct config *config);
const struct forges *config_forges(const struct config *config);

const char *setting_name(enum setting setting);
/* An unknown name gets the nearest valid one. */
bool setting_find(const char *name, enum setting *setting, struct error *err);
/* Whether text, as typed after `settings set`, may be stored; NULL asks about unsetting. */
bool config_check(const struct config *config, enum setting setting, const char *text,
                  struct error *err);
/* Applies a stored value that passed config_check; NULL removes it. */
void config_override(struct config *config, enum setting setting, const char *text);
/* name, value, default, source ("default", "file" or "store"), type, file_only and help. */
json_t *config_describe(const struct config *config, enum setting setting);
