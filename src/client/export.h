/* Writes history for other programs: JSON Lines, or CSV that is safe to open in a spreadsheet. */
#pragma once

#include "base/json.h"

enum export_kind {
	EXPORT_RUNS,
	EXPORT_APPROVALS,
	EXPORT_AUDIT,
};

enum export_format {
	EXPORT_CSV,
	EXPORT_JSONL,
};

struct exporter {
	enum export_kind kind;
	enum export_format format;
	int64_t written;
	int64_t total; /* 0 until the service has said */
};

/*
 * Appends the header, if the format has one, and adds to the filters in params what a complete
 * export needs. Returns the method to send them with.
 */
const char *export_begin(const struct exporter *exporter, json_t *params, struct buf *out);
/* Takes each item of that call, and appends its line. */
void export_item(struct exporter *exporter, const json_t *item, struct buf *out);

/* Appends value with every hidden character as a \u escape; the second adds a newline. */
void export_json(struct buf *out, const json_t *value);
void export_json_line(struct buf *out, const json_t *value);
/* Appends one cell, quoted if need be, that no spreadsheet takes for a formula. */
void export_csv_cell(struct buf *out, const json_t *value);
