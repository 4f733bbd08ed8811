/*
 * What a restore takes over from the store that it replaces, as SQL. Each table of that store is
 * copied to a temporary one, later_NAME. The rules then run in order on the restored store.
 */
#pragma once

#include <stddef.h>

struct carried_table {
	const char *name;
	const char *target; /* how the audit log names a row; NULL if it doesn't */
	const char *owner;  /* of a row's secrets */
};

enum carry_verb {
	CARRY_UPDATE,
	CARRY_DELETE, /* with the rows' secrets */
	CARRY_COPY,   /* from later_NAME, with the rows' secrets */
};

struct carry_rule {
	const char *table;
	enum carry_verb verb;
	const char *where;  /* about `this` row; common(a, b) gives what two lists share */
	const char *set;    /* for CARRY_UPDATE */
	const char *action; /* SQL for the audit log's action; NULL for no entry */
	const char *message;
	const char *needs; /* another table that has to be readable */
};

/* Each ends with an empty row. */
extern const struct carried_table carried_tables[];
extern const struct carry_rule carry_rules[];
