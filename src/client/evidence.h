/* The catalog's reports, as every front end takes them from runs and writes them out. */
#pragma once

#include "client/present/sheet.h"

/*
 * The report that a run with its output holds. If the run failed it has reason and message too; if
 * it failed before there was a report it has only those, scope and run.
 */
json_t *evidence_of_run(const json_t *run);
/* The same for an array of runs, in the order of their ids. */
json_t *evidence_of_runs(const json_t *runs);
bool evidence_is_report(const json_t *evidence);

/* A value in the unit of its column, and in the tone that a check's outcome deserves. */
formatter format_evidence_cell;
/* When it was observed, how much came back and under which limits, in one line. */
void evidence_provenance(struct buf *out, const json_t *report);

/* Each takes an array of what evidence_of_run gave, all of one operation. */
void evidence_csv(struct buf *out, const json_t *reports);
void evidence_markdown(struct buf *out, const json_t *reports);

/*
 * The same as one row for each scope: {titles: [...], rows: [{scope, ..., summary, attention}]}.
 * An operation that is a list of checks gets a column for each of them.
 */
json_t *evidence_matrix(const json_t *reports);
