/* The credentials for forges and clouds: what each is for, and whose workspaces may use it. */
#pragma once

#include "base/buf.h"
#include "core/policy/roles.h"
#include "protocol/mask_spec.h"

/* As a subject of a credential. */
#define EVERYONE "*"

enum keyring_kind {
	KEYRING_FORGE_READ,
	KEYRING_FORGE_WRITE, /* for the service alone: it never enters a sandbox */
	KEYRING_AWS,
	KEYRING_GCLOUD,
	KEYRING_AZ,
	KEYRING_SCW,
	KEYRING_DATABRICKS,
	KEYRING_KIND_COUNT,
};

extern const char *const keyring_kind_names[KEYRING_KIND_COUNT];

/* Strings are owned, and NULL when absent. Its secret stays in the store. */
struct keyring_entry {
	int64_t id;
	char *name;
	enum keyring_kind kind;
	char *forge;
	char *app_id; /* with it, the secret is a GitHub App's private key in PEM, not a token */
	char *key_id, *client_id, *tenant, *subscription, *organization, *project, *region, *host;
	struct strlist granted; /* login names, %groups and EVERYONE */
	char *created_by;
	int64_t created_at, updated_at;
};

struct keyring {
	struct keyring_entry *items; /* by name */
	size_t len;
};

struct keyring_entry *keyring_find(const struct keyring *keyring, const char *name);
bool keyring_entry_is_granted(const struct keyring_entry *entry, const struct rights *rights);
/*
 * The one of that kind that an account gets, or NULL: a grant by name comes before one by group,
 * and that before one to everyone. forge is NULL for a cloud.
 */
const struct keyring_entry *keyring_choose(const struct keyring *keyring,
                                           const struct rights *rights, enum keyring_kind kind,
                                           const char *forge);
/* Has spec mask the secret, also in Base64 and in a URL. */
void keyring_entry_mask(const struct keyring_entry *entry, const struct buf *secret,
                        struct mask_spec *spec);
