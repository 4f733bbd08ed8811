/* Readers for the state of the VM itself. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "catalog/readers.h"

enum {
	FULL_PERCENT = 90,
	LOAD_PER_CPU = 2,
	PRESSURE_PERCENT = 20,
	KIB = 1024,
};

void read_processes(struct report *report, const struct transcript *transcript)
{
	const struct line *end = transcript->lines + transcript->len;
	struct words words;

	EACH_LINE (line, transcript, "process") {
		const char *text =
			line + 1 < end && text_equal(line[1].tag, "command") ? line[1].text : "";
		size_t len = strlen(text);

		while (len && text[len - 1] == ' ')
			len--;

		char *command = xmemdup(text, len);

		words_split(&words, line->text);
		report_row(report, cell_integer(leading_number(words.at[1])),
		           cell_text(words.at[0]), cell_text(words.from[7]),
		           cell_number(leading_number(words.at[4]) / 10),
		           cell_integer(leading_number(words.at[5])), cell_text(command),
		           cell_text(words.at[3]), cell_integer(leading_number(words.at[2])),
		           cell_integer(leading_number(words.at[6])));
		free_wiped(command);
	}
}

/* The number after marker in the first such line that has it, or -1. */
static double figure(const struct transcript *transcript, const char *tag, const char *marker)
{
	EACH_LINE (line, transcript, tag)
		if (text_starts_with(line->text, marker)) {
			const char *rest = line->text + strlen(marker);

			return leading_number(rest + strspn(rest, " "));
		}
	return -1;
}

static double percent(double part, double whole)
{
	return part >= 0 && whole > 0 ? 100 * part / whole : -1;
}

static double percent_used(const struct transcript *transcript, const char *free, const char *total)
{
	double unused =
		percent(figure(transcript, "meminfo", free), figure(transcript, "meminfo", total));

	return unused < 0 ? -1 : 100 - unused;
}

void read_memory(struct report *report, const struct transcript *transcript)
{
	static const struct {
		const char *metric, *tag, *marker, *unit;
		double scale;
	} metrics[] = {
		{"memory_total", "meminfo", "MemTotal:", "bytes", KIB},
		{"memory_available", "meminfo", "MemAvailable:", "bytes", KIB},
		{"memory_cached", "meminfo", "Cached:", "bytes", KIB},
		{"memory_dirty", "meminfo", "Dirty:", "bytes", KIB},
		{"swap_total", "meminfo", "SwapTotal:", "bytes", KIB},
		{"swap_free", "meminfo", "SwapFree:", "bytes", KIB},
		{"oom_kills_since_boot", "oom_kills", "", "count", 1},
		{"pressure_memory", "pressure_memory", "some avg10=", "percent", 1},
		{"pressure_memory_full", "pressure_memory", "full avg10=", "percent", 1},
		{"pressure_cpu", "pressure_cpu", "some avg10=", "percent", 1},
		{"pressure_io", "pressure_io", "some avg10=", "percent", 1},
		{"load_1m", "load", "", "tasks", 1},
		{"cpus", "cpus", "", "count", 1},
	};
	double used = percent_used(transcript, "MemAvailable:", "MemTotal:");

	if (!transcript_find(transcript, "meminfo"))
		return;
	for (size_t i = 0; i < ARRAY_LEN(metrics); i++)
		report_row(report, json_string(metrics[i].metric),
		           cell_number(figure(transcript, metrics[i].tag, metrics[i].marker) *
		                       metrics[i].scale),
		           json_string(metrics[i].unit));
	if (!transcript_find(transcript, "pressure_memory"))
		report_gap(report, "The VM's kernel does not report pressure.");
	if (used >= 0)
		report_summary(report, used >= FULL_PERCENT, "%.0f%% of memory is in use.", used);
}

struct disk {
	const char *line, *mount;
	double percent, inodes_percent;
};

/* Splits a line of df, in which the device's name may hold spaces. False for its titles. */
static bool split_df(struct words *words, const char *text)
{
	for (words_split(words, text); *words->at[5]; words_split(words, words->from[1]))
		if (leading_number(words->at[1]) >= 0 && leading_number(words->at[2]) >= 0 &&
		    (strchr(words->at[4], '%') || text_equal(words->at[4], "-")))
			return true;
		else if (words->from[1] - text > 256)
			break;
	return false;
}

static double fullness(const struct disk *disk)
{
	return disk->percent > disk->inodes_percent ? disk->percent : disk->inodes_percent;
}

static int fullest_first(const void *a, const void *b)
{
	const struct disk *left = a, *right = b;
	int order = (fullness(left) < fullness(right)) - (fullness(left) > fullness(right));

	return order ? order : strcmp(left->mount, right->mount);
}

/* The lines of /proc/mounts by mount point, which it writes with octal escapes. */
static json_t *index_mounts(const struct transcript *transcript)
{
	json_t *mounts = json_object();
	struct words words;

	EACH_LINE (line, transcript, "mount") {
		words_split(&words, line->text);
		for (char *space; (space = strstr(words.at[1], "\\040")); *space = ' ')
			memmove(space + 1, space + 4, strlen(space + 4) + 1);
		json_object_set_new_nocheck(mounts, words.at[1], json_text(words.from[2]));
	}
	return mounts;
}

/* The caller frees them. */
static struct disk *list_disks(const struct transcript *transcript, size_t *count)
{
	struct disk *disks = xcalloc(transcript->len, sizeof(*disks));
	json_t *inodes = json_object();
	struct words words;

	*count = 0;
	EACH_LINE (line, transcript, "inodes")
		if (split_df(&words, line->text) && leading_number(words.at[1]) > 0)
			json_object_set_new_nocheck(inodes, words.from[5], json_text(words.at[4]));
	EACH_LINE (line, transcript, "blocks")
		if (split_df(&words, line->text) && leading_number(words.at[1]) > 0)
			disks[(*count)++] = (struct disk){
				line->text, words.from[5], leading_number(words.at[4]),
				leading_number(field_text(inodes, words.from[5]))};
	qsort(disks, *count, sizeof(*disks), fullest_first);
	json_decref(inodes);
	return disks;
}

/* An image is always full, and that is no fault. */
static bool is_image(const json_t *mounts, const struct disk *disk)
{
	const char *type = field_text_or(mounts, disk->mount, "");

	return text_starts_with(type, "squashfs ") || text_starts_with(type, "iso9660 ") ||
	       text_starts_with(type, "erofs ");
}

void read_disks(struct report *report, const struct transcript *transcript)
{
	double least = (double)plan_number(report->plan, "min_percent", -1);
	json_t *mounts = index_mounts(transcript);
	struct words words, mount;
	size_t count;
	struct disk *disks = list_disks(transcript, &count);

	for (const struct disk *disk = disks; disk < disks + count; disk++) {
		if (!report->summary && !is_image(mounts, disk))
			report_summary(report, fullness(disk) >= FULL_PERCENT,
			               "The fullest is %s, at %.0f%%.", disk->mount,
			               fullness(disk));
		if (fullness(disk) < least || report_is_full(report))
			continue;
		split_df(&words, disk->line);
		words_split(&mount, field_text_or(mounts, disk->mount, ""));
		report_row(report, cell_text(disk->mount), cell_integer(disk->percent),
		           cell_integer(disk->inodes_percent),
		           cell_integer(leading_number(words.at[3]) * KIB),
		           cell_integer(leading_number(words.at[1]) * KIB),
		           *mount.at[1] ? json_boolean(text_starts_with(mount.at[1], "ro")) : NULL,
		           cell_text(mount.at[0]), cell_text(words.at[0]));
	}
	json_decref(mounts);
	free(disks);
}

void read_services(struct report *report, const struct transcript *transcript)
{
	struct words words;
	size_t count = 0;

	EACH_LINE (line, transcript, "unit") {
		words_split(&words, line->text);
		report_row(report, cell_text(words.at[0]), cell_text(words.at[3]),
		           cell_text(words.from[4]));
		count++;
	}
	if (transcript_find(transcript, "services"))
		report_summary(report, count > 0, "The service manager lists %zu as failed.",
		               count);
}

/* Of 2026-01-05T08:00:00+0000, which older systemd writes without the last colon. */
static int64_t log_time(char *word)
{
	char *zone = strstr(word, "+0000");

	if (zone)
		memcpy(zone, "Z", 2);
	return moment_of(word);
}

void read_log(struct report *report, const struct transcript *transcript)
{
	struct words words;

	for (size_t i = transcript->len; i-- && !report_is_full(report);) {
		const struct line *line = &transcript->lines[i];

		if (!text_equal(line->tag, "entry") || text_starts_with(line->text, "-- "))
			continue;
		words_split(&words, line->text);

		int64_t moment = log_time(words.at[0]);

		report_row(report, cell_time(moment), cell_text(words.from[moment ? 2 : 0]));
	}
}

struct triage {
	struct report *report;
	struct strlist warnings;
};

/* A negative value is unknown, and a negative threshold is none. */
static void check(struct triage *triage, const char *name, double value, double threshold,
                  const char *unit, const char *detail)
{
	bool warns = threshold >= 0 && value >= threshold;
	const char *state = warns ? "warning" : "ok";

	if (warns)
		strlist_add(&triage->warnings, name);
	report_row(triage->report, json_string(name), json_string(value < 0 ? "unknown" : state),
	           cell_number(value), json_string(unit), cell_text(detail));
}

static void check_disks(struct triage *triage, const struct transcript *transcript)
{
	struct disk data = {.percent = -1}, inodes = {.inodes_percent = -1};
	json_t *mounts = index_mounts(transcript);
	size_t count;
	struct disk *disks = list_disks(transcript, &count);

	for (const struct disk *disk = disks; disk < disks + count; disk++) {
		if (disk->percent > data.percent && !is_image(mounts, disk))
			data = *disk;
		if (disk->inodes_percent > inodes.inodes_percent && !is_image(mounts, disk))
			inodes = *disk;
	}
	check(triage, "disk", data.percent, FULL_PERCENT, "percent", data.mount);
	check(triage, "inodes", inodes.inodes_percent, FULL_PERCENT, "percent", inodes.mount);
	json_decref(mounts);
	free(disks);
}

static void check_services(struct triage *triage, const struct transcript *transcript)
{
	struct buf names = {0};
	double count = 0;

	EACH_LINE (line, transcript, "unit") {
		buf_addf(&names, "%s%.*s", names.len ? " " : "", (int)strcspn(line->text, " "),
		         line->text);
		count++;
	}
	check(triage, "failed_services", transcript_find(transcript, "services") ? count : -1, 1,
	      "count", names.data);
	buf_free(&names);
}

void read_triage(struct report *report, const struct transcript *transcript)
{
	static const char *const pressures[] = {"pressure_cpu", "pressure_memory", "pressure_io"};
	struct triage triage = {.report = report};
	double load = percent(figure(transcript, "load", ""), figure(transcript, "cpus", "")) / 100;

	check(&triage, "uptime", figure(transcript, "uptime", ""), -1, "seconds", NULL);
	check(&triage, "load", load, LOAD_PER_CPU, "per CPU", "the last minute");
	check(&triage, "memory", percent_used(transcript, "MemAvailable:", "MemTotal:"),
	      FULL_PERCENT, "percent", NULL);
	if (figure(transcript, "meminfo", "SwapTotal:") > 0)
		check(&triage, "swap", percent_used(transcript, "SwapFree:", "SwapTotal:"),
		      FULL_PERCENT, "percent", NULL);
	check(&triage, "oom_kills", figure(transcript, "oom_kills", ""), 1, "count", "since boot");
	for (size_t i = 0; i < ARRAY_LEN(pressures); i++)
		check(&triage, pressures[i], figure(transcript, pressures[i], "some avg10="),
		      PRESSURE_PERCENT, "percent", "time stalled in the last 10 s");
	check_disks(&triage, transcript);
	check_services(&triage, transcript);

	char *warnings = strlist_join(&triage.warnings, ", ");

	if (triage.warnings.len)
		report_summary(report, true, "Look at: %s.", warnings);
	else
		report_summary(report, false, "No check that could be made is over its threshold.");
	free(warnings);
	strlist_free(&triage.warnings);
}
