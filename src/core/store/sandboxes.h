/* The records of sandboxes, of their groups, and of what a group keeps on its VM. */
#pragma once

#include "core/store/store.h"

/* What is being created or deleted was recorded so before the VM was asked. */
enum box_state {
	BOX_CREATING,
	BOX_READY, /* for a sandbox: running */
	BOX_SUSPENDED,
	BOX_DELETING,
};

enum suspend_mode {
	SUSPEND_DISK,
	SUSPEND_MEMORY, /* checkpointed */
	SUSPEND_FROZEN, /* memory was asked for, and the VM can't checkpoint */
};

enum asset_kind {
	ASSET_IMAGE,
	ASSET_SNAPSHOT,
	ASSET_VOLUME,
	ASSET_KIND_COUNT,
};

enum volume_mode {
	VOLUME_SHARED,
	VOLUME_EXCLUSIVE,
	VOLUME_DIRECTORY,
};

extern const char *const box_state_names[4];
extern const char *const suspend_mode_names[3];
extern const char *const asset_kind_names[ASSET_KIND_COUNT];
extern const char *const volume_mode_names[3];

/* Strings and JSON are owned. A limit or a time of 0 means none. */
struct box_group {
	int64_t id;
	int64_t revision; /* rises with any change to what its sandboxes can reach */
	char *name, *vm;
	char *token; /* random; it labels and names all that is this group's on the VM */
	enum box_state state;
	struct strlist members; /* login names and %groups */
	char *runtime;          /* NULL: the VM's own choice */
	bool needs_ulimits;     /* the engine's defaults are above the account's hard limits */
	json_t *enforces;       /* what the probe proved, as an object of booleans */
	char *engine;           /* the engine's version and runtime, for people */
	int64_t max_boxes, max_cores, max_memory_gib, max_images, max_snapshots, max_volumes;
	int64_t idle_seconds, delete_after_seconds;
	enum suspend_mode suspend_mode;
	bool private_network;
	struct strlist registries; /* those with a sealed login */
	json_t *options;           /* an object, never NULL */
	char *created_by;
	int64_t created_at;

	/* Not stored. */
	int64_t check_at; /* when to compare the store with the VM next */
	int failed_checks;
	int tasks; /* operations in it that are not over */
	int halts; /* those among them that halt a sandbox, or let it go on */
	bool checking;
	struct buf egress_secrets; /* unsealed, a line each */
};

/* See sandbox/halt.h. Times are on the steady clock. */
struct box_halt {
	const char *cause; /* when it was last looked at */
	bool done;         /* of one that is being deleted, whose state can't tell */
	int64_t failing_since, retry_at;
};

struct box {
	int64_t id, group_id;
	int64_t revision; /* rises with any change to what it can reach */
	char *name;
	char *handle; /* the container's name */
	enum box_state state;
	enum suspend_mode suspend_mode; /* while suspended */
	char *tier;
	char *image, *snapshot; /* one of them: where it came from */
	bool has_bash;
	bool admin_image; /* only an administrator chose its programs */
	json_t *mounts;   /* an array of {volume, path, read_only} */
	char *created_by;
	bool is_private; /* to its creator and the VM's administrators */
	int64_t idle_seconds, delete_after_seconds;
	json_t *options; /* an object, never NULL */
	int64_t created_at, used_at, suspended_at;

	/* Not stored. */
	struct box_group *group;
	int tasks;          /* operations on it that are not over */
	int users;          /* runs inside it */
	bool locked;        /* an operation is at work on the VM, and other runs wait */
	bool awake;         /* known to be running */
	bool known_to_chat; /* a workspace that is on record as the one its chat last used */
	uint64_t changed;   /* the value of the sandboxes' clock at its last change */
	int64_t saved_used_at, retry_at;
	struct box_halt halt;
};

struct box_asset {
	int64_t id, group_id;
	enum asset_kind kind;
	char *name;
	char *handle; /* the image's tag or the volume's name; NULL for a directory */
	enum box_state state;
	char *source; /* a reference, file, sandbox or directory of the VM */
	int64_t bytes;
	bool has_bash, by_admin;
	enum volume_mode mode;
	bool read_only;
	char *created_by;
	bool is_private; /* to its creator and the VM's administrators */
	int64_t created_at;

	/* Not stored. */
	int tasks;
	uint64_t changed;
};

enum box_table {
	TABLE_GROUPS,
	TABLE_BOXES,
	TABLE_ASSETS,
};

/* record is the struct of that table. Each loaded one is handed over to take, oldest first. */
bool store_boxes_load(struct store *store, enum box_table table,
                      void (*take)(void *context, void *record), void *context, struct error *err);
/* Inserts, and sets the id, if that is 0. */
bool store_box_save(struct store *store, enum box_table table, void *record, struct error *err);
/* A group's sandboxes, assets and secrets go with it. */
bool store_box_delete(struct store *store, enum box_table table, int64_t id, struct error *err);
/* The fields that are public as they are. */
json_t *box_record_to_json(enum box_table table, const void *record);
void box_record_free(enum box_table table, void *record);

/* Whether the chat of this workspace last used another one. */
bool store_workspace_is_successor(struct store *store, const struct box *workspace);
/* Notes it as the one that its chat last used. */
bool store_workspace_note_use(struct store *store, const struct box *workspace, struct error *err);

/* Seals a secret of a group under a name of the caller's choice. A NULL secret removes it. */
bool store_group_secret_save(struct store *store, int64_t group_id, const char *name,
                             const struct buf *secret, struct error *err);
/* Leaves secret as it is if there is none. */
bool store_group_secret_load(struct store *store, int64_t group_id, const char *name,
                             struct buf *secret, struct error *err);
