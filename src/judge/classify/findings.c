/* Records what makes a line more than read-only. The first of the gravest findings is its reason.
 */
#include <stdlib.h>
#include <string.h>

#include "base/bounds.h"
#include "base/text.h"
#include "judge/classify/judge.h"

enum {
	MAX_EXCERPT = 48
};

static void add_mark(struct judgement *out, struct span span)
{
	size_t count = out->mark_count;

	if (span.start >= span.end)
		return;
	if (!(count & (count - 1)))
		out->marks = xreallocarray(out->marks, count ? 2 * count : 1, sizeof(span));
	out->marks[out->mark_count++] = span;
}

PRINTF_LIKE(4, 0)
static void record(struct judgement *out, enum verdict verdict, struct span span,
                   const char *format, va_list args)
{
	if (verdict == VERDICT_READ_ONLY)
		return;
	add_mark(out, span);
	if (verdict <= out->verdict)
		return;
	out->verdict = verdict;
	free(out->why);
	out->why = xvasprintf(format, args);
}

void judge_flag(struct judge *j, enum verdict verdict, struct span span, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	record(j->out, verdict, span, format, args);
	va_end(args);
}

void call_flag(struct call *call, enum verdict verdict, struct span span, const char *format, ...)
{
	va_list args;

	if (call->vouched)
		return;
	va_start(args, format);
	record(call->judge->out, verdict, span, format, args);
	va_end(args);
}

const char *judge_excerpt(struct judge *j, const char *text, size_t len)
{
	struct buf shown = {0};

	if (j->out->verdict == VERDICT_DESTRUCTIVE)
		return ""; /* the reason is settled */
	size_t kept = utf8_prefix(text, len, MAX_EXCERPT);

	text_escape(&shown, text, kept, 0);
	if (kept < len)
		buf_adds(&shown, "...");
	const char *copy = arena_copy(&j->arena, shown.data, shown.len);

	buf_free(&shown);
	return copy;
}

static const char *span_shown(struct judge *j, struct span span)
{
	return judge_excerpt(j, j->line + span.start, span.end - span.start);
}

const char *arg_shown(struct judge *j, const struct arg *arg)
{
	if (arg->computed || !*arg->text)
		return span_shown(j, arg->span);
	return judge_excerpt(j, arg->text, strnlen(arg->text, 2 * (size_t)MAX_EXCERPT));
}

void judge_blame(struct judge *j, struct span span, const char *what)
{
	judge_flag(j, VERDICT_DESTRUCTIVE, span, "`%s` %s", span_shown(j, span), what);
}

void call_blame(struct call *call, const struct arg *arg, const char *effect)
{
	call_flag(call, VERDICT_DESTRUCTIVE, arg->span, "`%s` makes %s %s",
	          arg_shown(call->judge, arg), call->name, effect);
}

void call_doubt(struct call *call, const struct arg *arg, enum verdict verdict)
{
	if (verdict != VERDICT_READ_ONLY)
		call_flag(
			call, verdict, arg->span,
			"what `%s` gives is known only when the line runs, and could make %s write",
			arg_shown(call->judge, arg), call->name);
}

struct span judge_span(const struct judge *j, struct span span)
{
	const struct source *source = &j->source;

	if (!source->verbatim)
		return source->span;
	return (struct span){source->span.start + span.start, source->span.start + span.end};
}

bool judge_spend(struct judge *j, size_t bytes)
{
	if (bytes < j->fuel) {
		j->fuel -= bytes;
		return true;
	}
	if (j->fuel) {
		j->fuel = 0;
		judge_flag(j, VERDICT_DESTRUCTIVE, (struct span){0, j->len},
		           "the line expands to more than can be checked");
		search_line(j);
	}
	return false;
}

bool judge_descend(struct judge *j, struct span span)
{
	if (j->depth <= MAX_NESTING + 1) {
		j->depth++;
		return true;
	}
	judge_blame(j, span, "is nested too deeply");
	search_line(j);
	return false;
}
