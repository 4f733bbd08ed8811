/* What a role lets someone do. */
#pragma once

enum permission {
	PERM_EXEC = 1,
	PERM_REGISTER = 2,
	PERM_APPROVE = 4,
	PERM_AUDIT = 8,
	PERM_ADMIN = 16,
};

extern const char *const permission_names[5]; /* by bit */
