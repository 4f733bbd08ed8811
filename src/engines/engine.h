/*
 * What runs a group's sandboxes on a VM. An engine turns a description of what is wanted into a
 * script, and runs nothing itself. Each operation appends to script; what that prints is the same
 * for every engine, and replies.h reads it. A script that fails says why on standard error, in a
 * line that begins with "Error: ".
 *
 * To add an engine, give it a folder here and a row in engine.c.
 */
#pragma once

#include "base/strlist.h"
#include "engines/egress_policy.h"

/* What a probe can prove of a group. */
enum ability {
	CAN_LIMIT_CPU,
	CAN_LIMIT_MEMORY,
	CAN_LIMIT_PROCESSES,
	CAN_LIMIT_DISK,
	CAN_FREEZE,
	CAN_CHECKPOINT,
	CAN_RUN_ROOTLESS,
	CAN_FILTER_ADDRESSES,
	CAN_FILTER_HOSTS,
	ABILITY_COUNT,
};

extern const char *const ability_names[ABILITY_COUNT];

/* Descriptions borrow their strings. A handle is the name that something has on the VM. */
struct engine_group {
	const char *token;   /* labels and names all that is the group's */
	const char *runtime; /* NULL: the engine's choice */
	bool can[ABILITY_COUNT];
	bool uses_gvisor, needs_ulimits; /* as the probe found */
};

enum engine_state {
	ENGINE_UNKNOWN,
	ENGINE_RUNNING,
	ENGINE_FROZEN, /* or halted */
	ENGINE_STOPPED,
};

struct engine_box {
	struct engine_group group;
	const char *handle;
};

/* What one sandbox may reach. It owns policy and hosts. */
struct engine_network {
	const char *handle;
	bool is_running; /* otherwise a change only takes its old network away */
	struct egress_policy policy;
	const char *secrets;  /* a line for each of the policy's */
	struct strlist hosts; /* allowed besides the policy's; their ports count as HTTPS */
	int64_t stamp;        /* rises with each change, so a late script undoes no later one */
};

struct engine_mount {
	const char *volume;    /* a handle, or NULL */
	const char *directory; /* of the VM, in place of a volume */
	const char *path;
	bool read_only;
};

/* A record is Base64 of the caller's, which the engine keeps with the thing and inspect returns. */
struct engine_new_box {
	const char *hostname, *image, *record;
	int64_t millicores, memory_mib, processes, disk_gib; /* each where the group can limit it */
	const struct engine_mount *mounts;
	size_t mount_count;
};

struct engine_new_image {
	const char *handle;
	enum {
		IMAGE_PULLED,   /* standard input is the logins, as in containers-auth.json(5) */
		IMAGE_IMPORTED, /* standard input is an archive of so many bytes */
		IMAGE_ADOPTED,  /* the engine has it already */
	} way;
	const char *reference;
	int64_t bytes;
};

struct engine_suspension {
	bool keep_memory;
	bool unless_busy; /* leave it running if a process is left in it */
};

/* Handles by their kind. It owns them. */
struct engine_things {
	struct strlist boxes, images, volumes;
};

struct engine {
	const char *name;  /* in a group's record */
	const char *title; /* in messages */

	/* Tries what the VM can enforce. Prints a probe. */
	void (*probe)(struct buf *script, struct engine_group group);
	/* Prints a listing. With may_be_absent, a VM without the engine has an empty one. */
	void (*list)(struct buf *script, struct engine_group group, bool may_be_absent);
	/* Prints a description of each that still exists. */
	void (*inspect)(struct buf *script, struct engine_group group,
	                const struct engine_things *things);
	/* Succeeds once none of them exists. */
	void (*remove)(struct buf *script, struct engine_group group,
	               const struct engine_things *things);
	void (*add_volume)(struct buf *script, struct engine_group group, const char *handle,
	                   const char *record);
	/* Fails unless sandboxes could mount this directory of the VM. */
	void (*check_directory)(struct buf *script, struct engine_group group, const char *path);
	/* Fails unless a sandbox starts from it. Its outcome has bytes and has_bash. */
	void (*add_image)(struct buf *script, struct engine_group group,
	                  const struct engine_new_image *image);

	/*
	 * Commands, files, terminals, ingress and credentials reach a sandbox through these shell
	 * functions, which attach defines for the rest of the script:
	 *
	 *   box_exec USER DIRECTORY HOME PROGRAM...   an empty value leaves the image's own
	 *   box_pipe ...                              the same, and passes standard input on
	 *   box_terminal ...                          the same, on a terminal
	 *   box_is_frozen
	 *   box_kill                                  succeeds once nothing runs in it
	 *
	 * While $within is set, the first three give up after that many seconds.
	 */
	void (*attach)(struct buf *script, struct engine_box box);
	/* Whether box_exec gives this code when it is itself at fault. */
	bool (*is_own_failure)(int exit_code);
	/* Makes it, running and without a network, and attaches. */
	void (*create)(struct buf *script, struct engine_box box, const struct engine_new_box *new);
	/*
	 * Attaches, and makes it run with this network or none, or else exits 125. An old network
	 * doesn't last even for the moment in which frozen processes go on. likely saves asking
	 * for its state, and must be ENGINE_FROZEN if it may have been halted.
	 */
	void (*start)(struct buf *script, struct engine_box box, enum engine_state likely,
	              const struct engine_network *network);
	/* Its outcome has kept, or is_busy. */
	void (*suspend)(struct buf *script, struct engine_box box, struct engine_suspension how);
	/* Holds its processes and packets, and runs nothing of the image's. Outcome: halted. */
	void (*halt)(struct buf *script, struct engine_box box);
	/* Makes the image with that handle. Outcome: bytes. */
	void (*snapshot)(struct buf *script, struct engine_box box, const char *image,
	                 const char *record);
	/* Only if it is stopped, and nothing but ours (ended by NULL) changed. Outcome: removed. */
	void (*remove_if_unchanged)(struct buf *script, struct engine_box box, char *const *ours);

	/* Starts nothing. Fails if the sandbox may still have its old network. */
	void (*renew_network)(struct buf *script, struct engine_group group,
	                      const struct engine_network *network);
	/* Likewise, and also fails if one that runs is left without a network. */
	void (*renew_networks)(struct buf *script, struct engine_group group,
	                       const struct engine_network *networks, size_t count);
	/* Prints denials. */
	void (*list_denials)(struct buf *script, struct engine_box box);
	/* Goes in front of start. At exit, prints mark and the new denials on standard error. */
	void (*report_denials)(struct buf *script, const char *mark);
};

/* NULL if there is none. No name gives the usual one. */
const struct engine *engine_named(const char *name);

/* All handles of a group begin with this, its token and a hyphen. */
#define HANDLE_PREFIX "sandboxvm-"

/* The caller frees it. */
char *engine_new_handle(const char *token);
bool engine_handle_is_of(const char *token, const char *handle);

size_t engine_things_count(const struct engine_things *things);
void engine_things_free(struct engine_things *things);
void engine_network_free(struct engine_network *network);
