/* The run that fetches a request's scripts from one target. Its record has none of their text. */
#pragma once

#include "kinds/script/readings.h"

extern const struct run_kind script_kind;
extern const struct reader script_reader;

/*
 * For a job that is over: an item for each script, as in findings.h, whose texts it adds to texts.
 * NULL, with a cause in why, if the target didn't tell.
 */
json_t *script_found(const struct job *job, json_t *texts, struct error *why);
