/* What a run is aimed at. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In the name of a target, as callers write it. */
#define BOX_PREFIX "box:"
#define GROUP_PREFIX "group:"

enum target_kind {
	TARGET_NONE, /* nothing had that name */
	TARGET_VM,
	TARGET_SCOPE,
	TARGET_GROUP,   /* a group, or a sandbox that its members share */
	TARGET_PRIVATE, /* a workspace or a private sandbox */
};

/* It decides who sees a run, even after its name is gone or has been given to another. */
struct target {
	enum target_kind kind;
	int64_t id; /* of the VM, the scope or the group */
	/* Of TARGET_PRIVATE: a hash of its person's login, or 0 for all people's at once. */
	int64_t person;
};

bool target_equal(struct target a, struct target b);
/* Whether whoever may see the runs of seen may see those of target. */
bool target_covers(struct target seen, struct target target);
/* Whether it is granted by name, so that a role on every VM doesn't reach it. */
bool target_needs_grant(struct target target);

struct target_text {
	char text[56];
};

/* vm:3, or private:2:81985529216 */
struct target_text target_format(struct target target);
/* TARGET_NONE for any other text. */
struct target target_parse(const char *text);
