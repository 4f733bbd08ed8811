/* Times are milliseconds in an int64_t; as a moment, 0 means none. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Since the epoch, for records. It can jump. */
int64_t clock_wall_ms(void);
/* For deadlines and durations. */
int64_t clock_steady_ms(void);
/* Of two moments, either of which may be none. */
int64_t clock_earlier(int64_t a, int64_t b);

struct time_text {
	char text[40];
};

/* 2026-01-05T08:00:00.123Z */
struct time_text time_format(int64_t wall_ms);
/* RFC 3339, a date with an optional time (UTC), or a duration meaning that long before now_ms. */
bool time_parse(const char *text, int64_t now_ms, int64_t *wall_ms, struct error *err);
/*
 * The same, as the first and last millisecond of the day, minute or second that the text names.
 * With local, a text that names no zone is in this process's.
 */
bool time_parse_span(const char *text, int64_t now_ms, bool local, int64_t *first, int64_t *last,
                     struct error *err);
/* 7ms, 1.2s, 45s, 3m 20s, 2h 5m, 3d 4h */
struct time_text duration_format(int64_t ms);
/* 90s, 30m, 1h30m, 2d, 1w; a bare number is seconds. */
bool duration_parse(const char *text, int64_t *ms, struct error *err);
