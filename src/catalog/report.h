/* The evidence from one operation in one scope: typed rows, within caps, and what qualifies them.
 */
#pragma once

#include "catalog/transcript.h"
#include "mask/mask.h"
#include "protocol/catalog/plan.h"

enum cap {
	CAP_ROWS,
	CAP_PAGES,
	CAP_BYTES,
	CAP_SECONDS,
	CAP_COUNT,
};

extern const char *const cap_names[CAP_COUNT];

struct report {
	const struct plan *plan;
	struct mask_rules *masks; /* NULL for rows that will be added to another report */
	int64_t observed_at;
	int seconds; /* the time that it was given */

	json_t *rows;
	size_t row_bytes;
	int64_t pages, bytes, masked;
	bool applied[CAP_COUNT];
	struct strlist gaps; /* why it is partial, other than a cap */
	json_t *findings;    /* fields of the report that only this operation has */
	char *summary;
	bool attention;     /* it found something wrong */
	struct error error; /* why nothing could be observed */
};

struct report report_new(const struct plan *plan, struct mask_rules *masks, int64_t observed_at,
                         int seconds);
void report_free(struct report *report);
/* Fills it from what a VM or a cloud worker printed. */
void report_read(struct report *report, const char *printed, size_t len);
/* Always under MAX_STORED_STDOUT bytes. */
json_t *report_to_json(struct report *report, const char *scope, int64_t run_id);

/* For readers. Each takes over its JSON; a value that is NULL or mistyped becomes null. */
void report_add_values(struct report *report, json_t *const *values, size_t count);
#define report_row(report, ...) \
	report_add_values(report, (json_t *const[]){__VA_ARGS__}, \
	                  sizeof((json_t *const[]){__VA_ARGS__}) / sizeof(json_t *))
bool report_is_full(const struct report *report);
void report_gap(struct report *report, const char *format, ...) PRINTF_LIKE(2, 3);
void report_summary(struct report *report, bool attention, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* NULL for "", and for a negative number. */
json_t *cell_text(const char *text);
json_t *cell_integer(double number);
json_t *cell_number(double number);
/* NULL for 0. */
json_t *cell_time(int64_t wall_ms);
json_t *cell_days_left(const struct report *report, int64_t wall_ms);
/* Of an RFC 3339 time, or 0. text may be NULL. */
int64_t moment_of(const char *text);
