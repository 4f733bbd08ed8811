#include "judge/runbook/places.h"

#include <stdlib.h>
#include <string.h>

#include "base/bounds.h"
#include "base/text.h"
#include "judge/classify/judge.h"
#include "judge/classify/words.h"

#define DIGITS "0123456789"
#define WORD_BYTES DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_.-"
#define SHELLS "sh|bash|rbash|dash|ash|ksh|mksh|zsh|csh|tcsh|fish"
#define NAME_AND_VALUE "--arg|--argjson|--rawfile|--slurpfile"
#define COMMAND_OPTIONS "-*ommand=*|-*exec=*|--*program=*|--rsh=*|--rsync-path=*"

/* Programs that take code in their arguments, which the classifier doesn't read as shell code. */
static const struct language {
	const char *programs;
	const char *options; /* the next word is code */
	const char *valued;  /* the next word is data */
	enum {
		NO_OPERAND,
		FIRST_OPERAND, /* unless an option gave the code */
		LATER_OPERANDS,
		ALL_OPERANDS,
	} operands;
} languages[] = {
	{SHELLS "|su|runuser|sg|script|flock", "-*c|--command", "", NO_OPERAND},
	{"awk|gawk|mawk|nawk", "-e|--source", "-v|-F|-i|-l|--include|--load|--assign",
         FIRST_OPERAND},
	{"sed", "-e|-?e|-??e|--expression", "-l|--line-length", FIRST_OPERAND},
	{"jq|yq", "", "--indent|-L|-o|" NAME_AND_VALUE, FIRST_OPERAND},
	{"systemd-run", "", "-u|--unit|-p|--property|-E|--setenv", FIRST_OPERAND},
	{"python*|pypy*", "-c|-?c|-m", "", NO_OPERAND},
	{"perl*|ruby*|lua*|Rscript", "-*e|-*E|-r|-l", "", NO_OPERAND},
	{"node*|bun|deno|php*", "-e|-p|-r|--eval|--print|eval", "", NO_OPERAND},
	{"psql", "-c|-?c|-??c|-???c|-????c|--command|-v", "", NO_OPERAND},
	{"mysql|mariadb|mongo*|cqlsh|clickhouse*|sqlcmd", "-*e|-q|-Q|--execute|--eval|--query", "",
         NO_OPERAND},
	{"sqlite3|duckdb", "-cmd|-c", "", LATER_OPERANDS},
	{"redis-cli|valkey-cli", "eval|EVAL", "", NO_OPERAND},
	{"env", "-*S|--split-string", "", NO_OPERAND},
	{"git", "-c", "", NO_OPERAND},
	{"ssh|scp|sftp|rsync", "-o|-e|--rsh|--rsync-path", "", NO_OPERAND},
	{"tmux|screen|parallel|ansible*|salt*|expect|gdb|vi|vim|ex|ed|bpftrace", "", "",
         ALL_OPERANDS},
};

/* What the classifier has passed on of one place. */
struct trail {
	struct strlist codes; /* each text that a shell reads, outermost first */
	struct limit call;    /* by the innermost program that gets it */
	bool is_printed, is_variable;
	bool is_no_option; /* it follows -- or other text in its word */
	bool is_in_computed_code, is_expanded_by_sudo;
};

struct following {
	struct place *places;
	struct trail *trails;
	size_t count;
	bool is_too_deep;
	bool computes_code; /* some program or code is known only when the line runs */
	bool obeys_input;   /* some program takes commands or words from its input */
};

const char *room_bytes(enum room room)
{
	static const char *const bytes[] = {[ROOM_PLAIN] = WORD_BYTES "/:@+=%",
	                                    [ROOM_WORD] = WORD_BYTES,
	                                    [ROOM_DIGITS] = DIGITS,
	                                    [ROOM_NONE] = ""};

	return bytes[room];
}

static void narrow(struct limit *limit, enum room room, const char *because)
{
	if (room > limit->room)
		*limit = (struct limit){room, because};
}

/* In most languages a plain word is text before a quote or a delimiter, and elsewhere a name. */
static enum room room_in_code(const char *code, const char *marker)
{
	const char *found = strstr(code, marker);
	const char *rest = found + strlen(marker);

	rest += strspn(rest, WORD_BYTES "%");
	return found > code && *rest && strchr("'\"/|#", *rest) ? ROOM_WORD : ROOM_DIGITS;
}

static const struct language *language_of(const char *program)
{
	for (size_t i = 0; i < ARRAY_LEN(languages); i++)
		if (words_have(languages[i].programs, path_name(program)))
			return &languages[i];
	return NULL;
}

static bool is_among(const char *patterns, const char *word)
{
	return *patterns && words_have(patterns, word);
}

/* words follow the program's name, and the one in question is the last. */
static bool is_code(const struct language *language, struct args words, bool *follows_code)
{
	size_t operands = 0;

	for (size_t i = 0; i + 1 < words.len; i++) {
		const char *word = words.items[i].text;
		bool gives_code = is_among(language->options, word);

		if (gives_code || is_among(language->valued, word)) {
			i += words_have(NAME_AND_VALUE, word) ? 2 : 1;
			if (i >= words.len - 1)
				return gives_code;
			*follows_code |= gives_code;
		} else {
			operands += *word != '-';
		}
	}

	const char *last = words.items[words.len - 1].text;

	/* As in --eval=CODE or -eCODE. */
	if (words_have("-c*|-e*|-M*|--command=*|--ex*=*|--eval=*|--query=*|--source=*", last))
		return true;
	if (language->operands == FIRST_OPERAND)
		return !operands && !*follows_code;
	if (language->operands == LATER_OPERANDS)
		return operands > 0;
	return language->operands == ALL_OPERANDS;
}

/* Any earlier word may name the real program, after a wrapper that the classifier doesn't know. */
static void check_languages(struct trail *trail, struct args args, size_t at, const char *marker)
{
	for (size_t i = 0; i < at; i++) {
		const struct language *language = language_of(args.items[i].text);
		struct args words = {args.items + i + 1, at - i};
		bool follows_code = false;

		/* Without an option, this may be `systemctl restart screen {unit}`. */
		if (!language || (i && language->operands == ALL_OPERANDS))
			continue;
		if (is_code(language, words, &follows_code))
			narrow(&trail->call, room_in_code(args.items[at].text, marker),
			       "in code that another program reads");
		if (follows_code && words_have(SHELLS, path_name(args.items[i].text)))
			trail->is_variable = true;
	}
}

/* Bash runs the subscript of a variable's name. */
static bool may_name_variable(struct args args, size_t at)
{
	const char *program = args.items->text, *previous = args.items[at - 1].text;

	if (words_have("test|[", program))
		return text_equal(previous, "-v") || (at == 2 && strstr(previous, MARKER_STEM));
	if (text_equal(program, "printf"))
		return at == 1 || text_equal(previous, "-v");
	return words_have("let|read|unset|wait|mapfile|readarray|getopts", program);
}

/* Whether the word that has marker is an assignment to PATH or the like. */
static bool sets_special_variable(const char *code, const char *marker)
{
	const char *word = strstr(code, marker);

	while (word > code && !strchr(" \t\n;&|(", word[-1]))
		word--;

	size_t len = shell_name_length(word);

	return word[len] == '=' &&
	       words_match("PATH|LD_*|*ENV|IFS|PS4|*PAGER|EDITOR|VISUAL|*_COMMAND|*_OPTIONS|*OPT|"
	                   "*OPTS|PYTHON*|PERL*|GIT_SSH|SHELL",
	                   word, len, false);
}

/* With -i or -s, sudo hands its words to a shell, and escapes everything in them but $. */
static bool sudo_uses_shell(struct args args)
{
	for (size_t i = 1; i < args.len && *args.items[i].text == '-'; i++) {
		if (words_have("-i*|-s*|-?i*|-?s|--login|--shell", args.items[i].text))
			return true;
		i += words_have("-u|-g|-D|--user|--group|--chdir", args.items[i].text);
	}
	return false;
}

static void follow_argument(struct trail *trail, const struct judge *j, struct args args, size_t at,
                            const char *marker)
{
	const char *program = path_name(args.items->text), *word = args.items[at].text;

	trail->call = (struct limit){0};
	trail->is_printed =
		words_have("echo|printf|yes|basename|dirname|realpath|readlink", program);
	trail->is_variable = words_have("set|export|declare|typeset|local|readonly", program) ||
	                     strlist_has(&j->functions, program);
	if (!at) {
		narrow(&trail->call, ROOM_NONE, "where it would choose the program");
		return;
	}
	trail->is_no_option =
		!text_starts_with(word, MARKER_STEM) || text_equal(args.items[at - 1].text, "--");
	if (words_have("env|sudo", program) && word[shell_name_length(word)] == '=')
		trail->is_variable = true;
	if (text_equal(program, "sudo") && sudo_uses_shell(args))
		trail->is_expanded_by_sudo = true;
	if (words_have("scp|rsync", program))
		narrow(&trail->call, ROOM_PLAIN, "in a path that a remote shell may read");
	if (words_have(COMMAND_OPTIONS, word))
		narrow(&trail->call, ROOM_DIGITS, "in an option that names a command");
	if (words_have("alias|trap|source|.|enable|hash", program))
		narrow(&trail->call, ROOM_DIGITS, "in code that the shell runs later");
	if (may_name_variable(args, at))
		narrow(&trail->call, ROOM_WORD, "where the shell takes a format or a variable");
	check_languages(trail, args, at, marker);
}

static bool obeys_input(struct args args)
{
	const char *program = path_name(args.items->text);

	if (words_have("python*|pypy*|perl*|ruby*|lua*|node*|php*", program))
		return args.len == 1 || (args.items[1].text[0] == '-' && args.len == 2) ||
		       text_equal(args.items[1].text, "-");
	return words_have(SHELLS "|xargs|parallel|psql|mysql|mariadb|sqlite3|mongo*|redis-cli|"
	                         "crontab|at|batch|ed|dc|ssh",
	                  program);
}

static void on_call(void *context, const struct judge *j, struct args args)
{
	struct following *f = context;

	f->is_too_deep |= j->depth > MAX_NESTING;
	f->computes_code |= args.items->computed;
	f->obeys_input |= obeys_input(args);
	for (size_t at = 0; at < args.len; at++) {
		if (!strstr(args.items[at].text, MARKER_STEM))
			continue;
		for (size_t i = 0; i < f->count; i++)
			if (strstr(args.items[at].text, f->places[i].marker))
				follow_argument(&f->trails[i], j, args, at, f->places[i].marker);
	}
}

static void on_code(void *context, const char *code, bool is_computed)
{
	struct following *f = context;

	f->computes_code |= is_computed;
	for (size_t i = 0; i < f->count; i++) {
		struct trail *trail = &f->trails[i];

		if (!strstr(code, f->places[i].marker))
			continue;
		strlist_add_once(&trail->codes, code);
		trail->call = (struct limit){0};
		trail->is_no_option = false;
		trail->is_in_computed_code |= is_computed;
	}
}

static void limit_variable(struct limit *limit, const struct following *f, const char *code,
                           const char *marker)
{
	narrow(limit, ROOM_PLAIN, "in a variable, which the shell may split");
	if (f->computes_code || sets_special_variable(code, marker))
		narrow(limit, ROOM_DIGITS, "in a variable that may be run as code");
}

static void limit_by_setting(struct place *place, const struct trail *trail,
                             const struct following *f, const char *code, bool runs_input)
{
	struct setting setting = quoting_find(code, place->marker);
	struct limit *limit = &place->limit;

	place->quotings[place->shells++] = setting.quoting;
	if (setting.position == POSITION_OTHER)
		narrow(limit, ROOM_DIGITS, "in an expression, or outside any argument");
	if (setting.position == POSITION_INPUT)
		narrow(limit, room_in_code(code, place->marker), "in input, which may be code");
	if (setting.position == POSITION_COMPARED)
		narrow(limit, ROOM_PLAIN, "in a comparison that the shell evaluates");
	if (setting.position == POSITION_VARIABLE || trail->is_variable)
		limit_variable(limit, f, code, place->marker);
	if (setting.quoting == QUOTING_UNKNOWN)
		narrow(limit, ROOM_PLAIN, "where it can't be quoted");
	if (setting.is_substituted && trail->is_printed)
		narrow(limit, ROOM_PLAIN, "in output that becomes words");
	if (setting.is_substituted && (f->computes_code || runs_input))
		narrow(limit, ROOM_DIGITS, "in a command whose output may be run as code");
	if (setting.is_piped && (runs_input || (trail->is_printed && f->obeys_input)))
		narrow(limit, ROOM_DIGITS, "in a command whose output may be run as code");
}

static bool has_once(const char *code, const char *marker)
{
	return !strstr(strstr(code, marker) + 1, marker);
}

static void settle(struct place *place, const struct trail *trail, const struct following *f,
                   const struct judgement *judgement)
{
	struct limit *limit = &place->limit;

	*limit = trail->call;
	place->may_be_option = !trail->is_no_option || trail->is_variable || trail->is_printed;
	for (size_t i = 0; i < trail->codes.len; i++) {
		if (i == MAX_SHELLS || !has_once(trail->codes.items[i], place->marker)) {
			narrow(limit, ROOM_NONE, "in code that can't be followed");
			return;
		}
		limit_by_setting(place, trail, f, trail->codes.items[i], judgement->runs_input);
	}
	if (trail->is_expanded_by_sudo)
		narrow(limit, ROOM_PLAIN, "in a word that sudo's shell expands");
	if (trail->is_in_computed_code)
		narrow(limit, ROOM_PLAIN, "in code that is put together when the line runs");
	for (size_t i = 0; i < judgement->script_count; i++)
		if (strstr(judgement->scripts[i].path, place->marker))
			narrow(limit, ROOM_NONE, "where it would choose the script");
}

void places_follow(const char *line, struct place *places, size_t count)
{
	struct following f = {places, xcalloc(count + 1, sizeof(*f.trails)), .count = count};
	struct judgement judgement;

	on_code(&f, line, false);

	bool is_whole =
		classify_observed(line, &(struct observer){on_call, on_code, &f}, &judgement);

	for (size_t i = 0; i < count; i++) {
		settle(&places[i], &f.trails[i], &f, &judgement);
		if (!is_whole || f.is_too_deep)
			narrow(&places[i].limit, ROOM_NONE,
			       "in a line that is too complex to follow");
		strlist_free(&f.trails[i].codes);
	}
	judgement_free(&judgement);
	free(f.trails);
}

void place_write(const struct place *place, const char *value, struct buf *out)
{
	char *text = xstrdup(value);

	for (size_t i = place->shells; i--;) {
		struct buf quoted = SECRET_BUF;

		quoting_apply(&quoted, place->quotings[i], text);
		free_wiped(text);
		text = buf_take(&quoted);
	}
	buf_adds(out, text);
	free_wiped(text);
}
