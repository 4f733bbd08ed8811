/* Reads an inventory as spreadsheets save it. text comes from import_decode. */
#pragma once

#include "cli/import_plan.h"

/* Whether it has the header row of an inventory. */
bool import_csv_recognise(const char *text);
void import_csv(struct import_plan *plan, const char *path, const char *text);
