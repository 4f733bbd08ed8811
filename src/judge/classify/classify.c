#include "judge/classify.h"

#include <stdlib.h>
#include <string.h>

#include "base/bounds.h"
#include "judge/classify/steps.h"

enum {
	MAX_ROUNDS = 4,
	/* Together these keep the work linear, however the line nests or multiplies words. */
	FUEL_PER_BYTE = 16,
	BASE_FUEL = 32 * 1024,
};

static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static void merge_marks(struct judgement *out)
{
	size_t last = 0;

	if (!out->mark_count)
		return;
	qsort(out->marks, out->mark_count, sizeof(*out->marks), compare_spans);
	for (size_t i = 1; i < out->mark_count; i++) {
		if (out->marks[i].start >= out->marks[last].end)
			out->marks[++last] = out->marks[i];
		else if (out->marks[i].end > out->marks[last].end)
			out->marks[last].end = out->marks[i].end;
	}
	out->mark_count = last + 1;
}

static void drop_optional_programs(struct judge *j)
{
	struct strlist needed = {0}, *programs = &j->out->programs;

	if (!j->installs && !j->probed.len)
		return;
	for (size_t i = 0; i < programs->len && !j->installs; i++)
		if (!strlist_has(&j->probed, programs->items[i]))
			strlist_add(&needed, programs->items[i]);
	strlist_free(programs);
	*programs = needed;
}

/* A loop can use a variable before it sets it, so the line is read until no value changes. */
static void judge_line(struct judge *j)
{
	for (int round = 1; round == 1 || (j->stale && round <= MAX_ROUNDS); round++) {
		judgement_free(j->out);
		j->stale = j->line_searched = false;
		j->last_round = round == MAX_ROUNDS;
		j->calls = 0;
		steps_start(j);
		j->gravity = GRAVITY_NONE;
		j->deferred = false;
		j->directory = (struct vm_path){SCRIPT_FROM_START, ""};
		j->fuel = BASE_FUEL + FUEL_PER_BYTE * j->len;
		places_begin_round(&j->places);
		/* As after a cd, it is not the VM's environment that chose this. */
		if (places_include_other_start(j))
			variable_assign(j, "PWD", 3, VALUE_TEXT | VALUE_PATH, (struct span){0});
		judge_script(j, j->line, j->len, (struct flow){0});
	}
}

static void keep_from_guard(struct judgement *out, const char *because, const char *detail)
{
	char *why = xasprintf("%s, and %s%s", out->why, because, detail);

	free(out->why);
	out->why = why;
	out->guarded = false;
	out->beyond_guard = true;
}

static void check_restrictions(struct judgement *out)
{
	if (!out->guarded)
		return;
	if (out->escalates) {
		keep_from_guard(out, "a line that escalates is not tried under the guard", "");
	} else if (out->site >= SITE_HOLD) {
		out->guarded = false;
		out->beyond_guard = true;
	}
}

static void decide_on_guard(struct judge *j)
{
	struct judgement *out = j->out;
	const char *restriction = site_restricted_read(j->site);

	out->site_limits_reads = restriction;
	out->guarded = j->deferred && j->gravity < GRAVITY_ELSEWHERE;
	out->beyond_guard = j->deferred && !out->guarded;
	if (j->gravity == GRAVITY_ELSEWHERE)
		keep_from_guard(out, "it would run where the guard can't follow", "");
	check_restrictions(out);
	/* The guard lets code read anything. */
	if (out->guarded && j->gravity == GRAVITY_UNREADABLE && restriction)
		keep_from_guard(out, "the guard can't keep it from reading while ", restriction);
	if (out->guarded)
		plan_guard(j);
}

void classify(const char *line, size_t len, enum dialect dialect, const struct site_rules *rules,
              struct judgement *out)
{
	classify_in(NULL, line, len, dialect, rules, out);
}

void classify_in(const struct strlist *directories, const char *line, size_t len,
                 enum dialect dialect, const struct site_rules *rules, struct judgement *out)
{
	struct judge j = {
		.places.starts = directories,
		.line = line,
		.len = len,
		.site = rules,
		.out = out,
		.source = {line, dialect, {0, len}, .verbatim = true, .serial = 1},
		.sources = 1,
	};

	*out = (struct judgement){0};
	if (len > MAX_COMMAND_BYTES) {
		judge_flag(&j, VERDICT_DESTRUCTIVE, (struct span){MAX_COMMAND_BYTES, len},
		           "the line is longer than %d bytes", MAX_COMMAND_BYTES);
		search_line(&j);
	} else {
		judge_line(&j);
	}
	/* A loop or a function may run a command after a cd that is written later. */
	if (j.places.has_moved) {
		j.places.is_complete = true;
		judge_line(&j);
	}
	if (!out->why && j.vouched)
		out->why = j.calls == 1 ? xasprintf("a site rule declares `%s` read-only",
		                                    j.only_program)
		                        : xstrdup("every program only reads, by a site rule or a "
		                                  "built-in one");
	else if (!out->why && j.calls == 1)
		out->why = xasprintf("`%s` only reads here", j.only_program);
	else if (!out->why)
		out->why = xstrdup(j.calls ? "every program in the line only reads"
		                           : "the line runs no program");
	decide_on_guard(&j);
	merge_marks(out);
	drop_optional_programs(&j);
	strlist_free(&j.places.visited);
	strlist_free(&j.probed);
	strlist_free(&j.functions);
	arena_free(&j.arena);
}

bool classify_observed(const char *line, const struct observer *observer, struct judgement *out)
{
	size_t len = strlen(line);
	struct judge j = {
		.line = line,
		.len = len,
		.out = out,
		.observer = observer,
		.source = {line, DIALECT_BASH, {0, len}, .verbatim = true, .serial = 1},
		.sources = 1,
	};

	*out = (struct judgement){0};
	judge_line(&j);
	strlist_free(&j.probed);
	strlist_free(&j.functions);
	arena_free(&j.arena);
	return j.fuel > 0;
}

void classify_input(const struct strlist *directories, const char *input, size_t len,
                    const struct site_rules *rules, struct judgement *judgement)
{
	struct judgement script;

	if (!judgement->runs_input || !len)
		return;
	/* Which shell reads it is not known; as sh, anything doubtful is searched word by word. */
	classify_in(directories, input, len, DIALECT_SH, rules, &script);
	judgement->escalates |= script.escalates;
	if (script.site > judgement->site) {
		free(judgement->site_why);
		judgement->site = script.site;
		judgement->site_why = xstrdup(script.site_why);
	}
	check_restrictions(judgement);
	judgement_free(&script);
}
