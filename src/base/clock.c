#include "base/clock.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/text.h"

#define DAY_MS INT64_C(86400000)
#define LAST_MOMENT INT64_C(253402300799999) /* of the year 9999 */

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t clock_wall_ms(void)
{
	return read_clock(CLOCK_REALTIME);
}

int64_t clock_steady_ms(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

int64_t clock_earlier(int64_t a, int64_t b)
{
	return !a || (b && b < a) ? b : a;
}

struct time_text time_format(int64_t wall_ms)
{
	struct time_text out = {{0}};
	int64_t moment = wall_ms < 0 ? 0 : wall_ms;
	time_t seconds = (time_t)(moment / 1000);
	struct tm parts = {0};

	gmtime_r(&seconds, &parts);

	size_t len = strftime(out.text, sizeof(out.text), "%Y-%m-%dT%H:%M:%S", &parts);

	snprintf(out.text + len, sizeof(out.text) - len, ".%03dZ", (int)(moment % 1000));
	return out;
}

/* Takes one of the leading characters, if any are given, and then exactly width digits. */
static bool take_number(const char **at, const char *leading, int width, int max, int *value)
{
	const char *next = *at;
	int number = 0;

	if (leading && (!*next || !strchr(leading, *next++)))
		return false;
	for (int i = 0; i < width; i++, next++) {
		if (!isdigit((unsigned char)*next))
			return false;
		number = number * 10 + (*next - '0');
	}
	if (number > max)
		return false;
	*at = next;
	*value = number;
	return true;
}

/* A date and time as they were written. */
struct moment {
	struct tm date;
	int64_t utc_midnight;
	int64_t into_day, length; /* the length of the smallest unit that was named */
	bool has_zone;
	int64_t zone_offset;
};

static bool take_time_of_day(const char **at, struct moment *moment)
{
	int hour, minute, second = 0;

	if (!take_number(at, "Tt ", 2, 23, &hour))
		return false;
	if (!take_number(at, ":", 2, 59, &minute))
		return false;
	moment->length = take_number(at, ":", 2, 60, &second) ? 1000 : 60000;
	moment->into_day = (hour * 3600 + minute * 60 + second) * INT64_C(1000);
	if (**at == '.') {
		moment->length = 1;
		for (int64_t scale = 100; isdigit((unsigned char)*++*at); scale /= 10)
			moment->into_day += (**at - '0') * scale;
	}

	int64_t sign = **at == '-' ? -1 : 1;

	moment->has_zone = **at != '\0';
	if (**at == 'Z' || **at == 'z') {
		++*at;
	} else if (take_number(at, "+-", 2, 23, &hour)) {
		if (!take_number(at, **at == ':' ? ":" : NULL, 2, 59, &minute))
			return false;
		moment->zone_offset = sign * (hour * 60 + minute) * 60000;
	}
	return true;
}

static bool parse_moment(const char *at, struct moment *moment)
{
	int year, month, day;

	*moment = (struct moment){.length = DAY_MS};
	if (!take_number(&at, NULL, 4, 9999, &year))
		return false;
	if (!take_number(&at, "-", 2, 12, &month))
		return false;
	if (!take_number(&at, "-", 2, 31, &day))
		return false;
	if (*at && !take_time_of_day(&at, moment))
		return false;
	if (*at)
		return false;
	moment->date = (struct tm){.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
	moment->utc_midnight = (int64_t)timegm(&moment->date) * 1000;
	/* timegm turns 30 February into March. */
	return moment->date.tm_mday == day && moment->date.tm_mon == month - 1;
}

/* When the clock on the wall read that long after the moment's midnight. */
static int64_t moment_at(const struct moment *moment, int64_t into_day, bool local)
{
	struct tm parts = moment->date;

	if (!local || moment->has_zone)
		return moment->utc_midnight + into_day - moment->zone_offset;
	parts.tm_hour = (int)(into_day / 3600000);
	parts.tm_isdst = -1;
	return (int64_t)mktime(&parts) * 1000 + into_day % 3600000;
}

bool time_parse_span(const char *text, int64_t now_ms, bool local, int64_t *first, int64_t *last,
                     struct error *err)
{
	struct moment moment;

	if (!parse_moment(text, &moment)) {
		bool ok = time_parse(text, now_ms, first, err);

		*last = ok ? *first : 0;
		return ok;
	}
	*first = moment_at(&moment, moment.into_day, local);
	*last = moment_at(&moment, moment.into_day + moment.length, local) - 1;
	/* Stored times are compared as text, in which the year 10000 would come first. */
	*first = *first < LAST_MOMENT ? *first : LAST_MOMENT;
	*last = *last < LAST_MOMENT ? *last : LAST_MOMENT;
	return true;
}

bool time_parse(const char *text, int64_t now_ms, int64_t *wall_ms, struct error *err)
{
	struct moment moment;
	int64_t ago;

	if (parse_moment(text, &moment)) {
		*wall_ms = moment_at(&moment, moment.into_day, false);
		return true;
	}
	/* A bare number could be a year, seconds ago or an epoch time. */
	if (text[strspn(text, "0123456789")] && duration_parse(text, &ago, err)) {
		*wall_ms = now_ms - ago;
		return true;
	}
	return failure(err, REASON_INVALID,
	               "\"%s\" is not a time. Write 2026-01-05, 2026-01-05T08:00:00Z, or how "
	               "long ago, such as 30m, 2h or 7d.",
	               clip(text, 80));
}

struct time_text duration_format(int64_t ms)
{
	static const struct {
		int64_t seconds;
		char letter;
	} units[] = {{86400, 'd'}, {3600, 'h'}, {60, 'm'}, {1, 's'}};
	struct time_text out;
	long long seconds = ms / 1000;
	size_t unit = 0;

	while (unit < 3 && seconds < units[unit].seconds)
		unit++;

	long long major = seconds / units[unit].seconds;
	int minor = unit < 3 ? (int)(seconds % units[unit].seconds / units[unit + 1].seconds) : 0;

	if (ms < 1000)
		snprintf(out.text, sizeof(out.text), "%dms", ms < 0 ? 0 : (int)ms);
	else if (ms < 10000 && ms % 1000 >= 100)
		snprintf(out.text, sizeof(out.text), "%lld.%ds", seconds, (int)(ms % 1000 / 100));
	else if (minor)
		snprintf(out.text, sizeof(out.text), "%lld%c %d%c", major, units[unit].letter,
		         minor, units[unit + 1].letter);
	else
		snprintf(out.text, sizeof(out.text), "%lld%c", major, units[unit].letter);
	return out;
}

bool duration_parse(const char *text, int64_t *ms, struct error *err)
{
	static const char letters[] = "smhdw";
	static const int64_t unit_seconds[] = {1, 60, 3600, 86400, 604800};
	const int64_t most = INT64_C(100) * 366 * 86400;
	int64_t seconds = 0;

	for (const char *at = text; isdigit((unsigned char)*at);) {
		char *end;
		long long count = strtoll(at, &end, 10);
		const char *unit = *end ? strchr(letters, *end) : NULL;

		/* A number that stands alone counts seconds. */
		if (!*end && at == text)
			unit = letters;
		if (!unit || count > most)
			break;
		seconds += count * unit_seconds[unit - letters];
		if (seconds > most)
			break;
		at = *end ? end + 1 : end;
		if (!*at) {
			*ms = seconds * 1000;
			return true;
		}
	}
	return failure(err, REASON_INVALID,
	               "\"%s\" is not a duration. Write a number and a unit, such as 90s, 30m, "
	               "2h or 7d.",
	               clip(text, 80));
}
