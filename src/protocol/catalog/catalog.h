/* The table of operations. Validation, lists, forms, schemas, completion and previews follow it. */
#pragma once

#include "base/json.h"

enum {
	/* Rises when a plan that was valid would be refused, or would mean something else. */
	CATALOG_VERSION = 1,
	MAX_OPERATIONS = 32,
	MAX_FILTERS = 5,
	MAX_COLUMNS_OF_REPORT = 10,
	MAX_PLAN_BYTES = 8192,
	DEFAULT_ROWS = 100,
	MAX_ROWS = 1000,
	MAX_PAGES = 20,
	MAX_READ_BYTES = 16 * 1024 * 1024, /* from a cloud */
	MAX_ROW_BYTES = 180000, /* of all rows, so that a report fits in a run's record */
	MAX_CELL_BYTES = 1000,
	MAX_SECONDS = 45,
};

enum filter_type {
	FILTER_INTEGER,
	FILTER_BOOLEAN,
	FILTER_CHOICE,
	FILTER_HOST,      /* a DNS name or an address */
	FILTER_RESOLVERS, /* addresses with optional ports, or "system", between commas */
	FILTER_WORD,      /* the name of a unit, a process or a type */
	FILTER_TEXT,      /* any visible text */
	FILTER_GUID,
};

/* A list of them ends with one that has no name. */
struct filter {
	const char *name;
	enum filter_type type;
	const char *help;
	bool required;
	const char *initial; /* as it would be typed */
	int64_t min, max;
	const char *choices;  /* a|b|c */
	const char *excludes; /* a filter that can't be given with it */
};

/* Any value may also be null. */
enum column_type {
	COLUMN_TEXT,
	COLUMN_COMMAND, /* text that is masked as a command line */
	COLUMN_INTEGER,
	COLUMN_NUMBER,
	COLUMN_BOOLEAN,
	COLUMN_TIME,
	COLUMN_LIST, /* of texts */
};

struct report_column {
	const char *name;
	enum column_type type;
};

enum origin {
	ORIGIN_VM,
	ORIGIN_GRAPH,
	ORIGIN_RESOURCE_MANAGER,
};

/* The parts that a VM's script is put together from, in this order. */
enum script_part {
	PART_PROBES = 1 << 0,
	PART_REACH = 1 << 1,
	PART_DNS = 1 << 2,
	PART_TLS = 1 << 3,
	PART_ROUTE = 1 << 4,
	PART_PORTS = 1 << 5,
	PART_PROCESSES = 1 << 6,
	PART_MEMORY = 1 << 7,
	PART_DISKS = 1 << 8,
	PART_SERVICES = 1 << 9,
	PART_LOG = 1 << 10,
};

struct operation {
	const char *name;
	const char *summary;
	const char *example; /* of filters */
	const char *caveat;  /* what a report of it doesn't prove */
	struct filter filters[MAX_FILTERS + 1];
	struct report_column columns[MAX_COLUMNS_OF_REPORT + 1];
	enum origin origin;

	unsigned script;  /* on a VM */
	const char *path; /* in a cloud: below the tenant or the resource group */
	int page_size;    /* for Graph, if an item is not one row */
};

/* NULL past the last. */
const struct operation *operation_at(size_t index);
const struct operation *operation_find(const char *name);
const struct filter *operation_filter(const struct operation *operation, const char *name);
/* "vm" or "azure". */
const char *operation_scope_kind(const struct operation *operation);
json_t *operation_to_json(const struct operation *operation);
/* An array of objects with name and type. */
json_t *operation_columns(const struct operation *operation);
/* JSON Schema, of one filter and of the object of an operation's filters. */
json_t *filter_schema(const struct filter *filter);
json_t *operation_schema(const struct operation *operation);
/* The initial value, typed; NULL if there is none. */
json_t *filter_initial(const struct filter *filter);
/* Text as the filter's type if it reads as that, and otherwise as a string. */
json_t *filter_value_of_text(const struct filter *filter, const char *text);
