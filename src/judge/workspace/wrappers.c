/* Programs that run another one, or shell code, named in their arguments. */
#include <string.h>

#include "base/text.h"
#include "judge/classify/words.h"
#include "judge/workspace/walk.h"

struct wrapper {
	const char *name;
	const char *flags;  /* letters that take no value */
	const char *valued; /* letters that take one */
	const char *joined; /* letters that may have one attached */
	/* Long options, as "name" or "name=L" where the letter L means the same. */
	const char *long_options;
	size_t operands; /* before the command */
};

static const struct wrapper wrappers[] = {
	{"builtin", "", "", "", "", 0},
	{"command", "pvV", "", "", "", 0},
	{"env", "i0v", "uC", "", "ignore-environment null debug unset=u chdir=C", 0},
	{"exec", "cl", "a", "", "", 0},
	{"flock", "sxenuoF", "wE", "",
         "shared exclusive nonblock nb unlock close no-fork verbose timeout=w wait=w "
         "conflict-exit-code=E",
         1},
	{"ionice", "t", "cn", "", "ignore class=c classdata=n", 0},
	{"nice", "0123456789", "n", "", "adjustment=n", 0},
	{"nohup", "", "", "", "", 0},
	{"setsid", "cfw", "", "", "ctty fork wait", 0},
	{"stdbuf", "", "ioe", "", "input=i output=o error=e", 0},
	{"time", "apqv", "fo", "", "append portability quiet verbose format=f output=o", 0},
	{"timeout", "fpv", "ks", "", "foreground preserve-status verbose kill-after=k signal=s", 1},
	{"watch", "bcegptwx", "n", "d",
         "beep color errexit chgexit precise no-title no-wrap exec=x differences=d interval=n", 0},
	{"xargs", "0oprtx", "adEILnPs", "eil",
         "null open-tty no-run-if-empty verbose exit arg-file=a delimiter=d eof=e replace=i "
         "max-lines=l max-args=n max-procs=P max-chars=s",
         0},
};

/* The value of each letter that was given; "" if it has none. */
struct given {
	const char *values[128];
	bool only_prints; /* --help or --version */
};

static struct invocation after(struct invocation call, size_t count)
{
	count = count < call.count ? count : call.count;
	call.words += count;
	call.count -= count;
	return call;
}

static bool hides_program(struct walk *walk, const char *name, const struct token *word)
{
	return failure(walk->err, REASON_FORBIDDEN, "`%s` hides which program %s would run; %s",
	               word->shown, name,
	               word->splits ? "put it in double quotes or write it out"
	                            : "leave it out or write it more plainly");
}

/* The letter that stands for a long option, '-' if none does, or 0 if it is unknown. */
static int long_option_letter(const struct wrapper *wrapper, const char *name)
{
	size_t len = strcspn(name, "=");

	for (const char *at = wrapper->long_options; *at; at += strspn(at, " ")) {
		if (strcspn(at, "= ") == len && !strncmp(at, name, len))
			return at[len] == '=' ? at[len + 1] : '-';
		at += strcspn(at, " ");
	}
	return 0;
}

/* Reads the word that starts *rest, and its value if that is the next one. */
static bool read_option(struct walk *walk, const struct wrapper *wrapper, struct invocation *rest,
                        struct given *given)
{
	const struct token *word = rest->words;
	const char *at = word->text + 1, *value;
	int letter;

	*rest = after(*rest, 1);
	if (*at == '-') {
		letter = long_option_letter(wrapper, at + 1);
		value = strchr(at, '=') ? strchr(at, '=') + 1 : NULL;
	} else {
		for (; *at && strchr(wrapper->flags, *at); at++)
			given->values[(int)*at] = "";
		if (!*at)
			return true;
		letter = strchr(wrapper->valued, *at) || strchr(wrapper->joined, *at) ? *at : '\0';
		value = at[1] ? at + 1 : NULL;
	}
	if (!letter)
		return hides_program(walk, wrapper->name, word);
	if (!value && strchr(wrapper->valued, letter) && rest->count) {
		if (rest->words->splits)
			return hides_program(walk, wrapper->name, rest->words);
		value = rest->words->text;
		*rest = after(*rest, 1);
	}
	given->values[letter] = value ? value : "";
	return true;
}

static bool read_options(struct walk *walk, const struct wrapper *wrapper, struct invocation *rest,
                         struct given *given)
{
	while (rest->count && *rest->words->text == '-') {
		const char *text = rest->words->text;

		if (rest->words->splits)
			return hides_program(walk, wrapper->name, rest->words);
		given->only_prints = words_have("--help|--version", text);
		if (given->only_prints || text_equal(text, "--")) {
			*rest = after(*rest, 1);
			break;
		}
		if (!read_option(walk, wrapper, rest, given))
			return false;
	}
	return true;
}

static bool walk_joined(struct walk *walk, const char *name, struct invocation code)
{
	struct buf text = {0};
	const char *shown = "";

	for (size_t i = 0; i < code.count; i++) {
		buf_addf(&text, "%s ", code.words[i].text);
		if (!token_is_known(&code.words[i]))
			shown = code.words[i].shown;
	}
	bool ok = walk_code(walk, name, &(struct token){.text = buf_str(&text), .shown = shown});

	buf_free(&text);
	return ok;
}

/* Runs call with something filled in for each marker or, without one, with words added. */
static bool walk_filled(struct walk *walk, struct invocation call, const char *marker)
{
	if (!call.count)
		return true;
	if (!walk_spend(walk, call.count))
		return false;
	struct token *words = arena_alloc(&walk->arena, (call.count + 1) * sizeof(*words));

	memcpy(words, call.words, call.count * sizeof(*words));
	for (size_t i = 0; marker && i < call.count; i++) {
		const char *rest = words[i].text, *found;
		struct buf text = {0};

		for (; (found = strstr(rest, marker)); rest = found + strlen(marker))
			buf_addf(&text, "%.*s" FILLED_PIECE, (int)(found - rest), rest);
		buf_adds(&text, rest);
		words[i].text = arena_copy(&walk->arena, buf_str(&text), text.len);
		buf_free(&text);
	}
	if (!marker)
		words[call.count++] =
			(struct token){UNKNOWN_PIECE, "the input of xargs", true, false};
	call.words = words;
	call.lookup = LOOKUP_PATH;
	call.input = NULL;
	return walk_call(walk, call);
}

static bool walk_xargs(struct walk *walk, struct invocation command, const struct given *given)
{
	const char *marker = given->values['I'] ? given->values['I'] : given->values['i'];

	if (marker && strpbrk(marker, UNKNOWN_PIECE FILLED_PIECE))
		return hides_program(walk, "xargs", &(struct token){.shown = "-I"});
	/* These cancel an earlier -I. */
	if (marker && (given->values['L'] || given->values['l'] || given->values['n']) &&
	    !walk_filled(walk, command, NULL))
		return false;
	return walk_filled(walk, command, marker && !*marker ? "{}" : marker);
}

static bool is_setting(const struct token *word)
{
	return word->text[strcspn(word->text, "=" UNKNOWN_PIECE FILLED_PIECE)] == '=';
}

static bool walk_wrapper(struct walk *walk, const struct wrapper *wrapper, struct invocation rest)
{
	const char *name = wrapper->name;
	struct given given = {0};

	if (!read_options(walk, wrapper, &rest, &given))
		return false;
	if (given.only_prints ||
	    (text_equal(name, "command") && (given.values['v'] || given.values['V'])))
		return true;
	for (size_t i = 0; rest.count; i++, rest = after(rest, 1)) {
		if (i >= wrapper->operands && !(text_equal(name, "env") && is_setting(rest.words)))
			break;
		if (rest.words->splits)
			return hides_program(walk, name, rest.words);
	}
	if (text_equal(name, "xargs"))
		return walk_xargs(walk, rest, &given);
	if (text_equal(name, "watch") && !given.values['x'])
		return walk_joined(walk, name, rest);
	if (text_equal(name, "flock") && rest.count && words_have("-c|--command", rest.words->text))
		return walk_joined(walk, name, after(rest, 1));
	rest.lookup = LOOKUP_PATH;
	return walk_call(walk, rest);
}

static bool walk_find(struct walk *walk, struct invocation rest)
{
	const char *computed = NULL;

	for (; rest.count; rest = after(rest, 1)) {
		if (!token_is_known(rest.words))
			computed = rest.words->shown;
		/* Only an action has an end, so a computed word was one. */
		if (computed && words_have(";|{}", rest.words->text))
			return hides_program(walk, "find", &(struct token){.shown = computed});
		if (!words_have("-exec|-execdir|-ok|-okdir", rest.words->text))
			continue;
		struct invocation command = after(rest, 1);
		size_t len = 0;

		while (len < command.count && !text_equal(command.words[len].text, ";") &&
		       !(len && text_equal(command.words[len].text, "+") &&
		         text_equal(command.words[len - 1].text, "{}")))
			len++;
		rest = after(command, len);
		command.count = len;
		if (!walk_filled(walk, command, "{}"))
			return false;
	}
	return true;
}

static bool is_stream(struct walk *walk, const struct token *file)
{
	return file->is_pipe ||
	       words_have("/dev/std*|/dev/fd/*|/proc/*", walk_resolve(walk, file->text));
}

/* A shell that reads its code from standard input. */
static bool walk_input(struct walk *walk, const char *name, const struct redirect *input)
{
	if (input) {
		struct token source = token_of_word(&walk->arena, walk->text, input->target);

		if (input->kind == REDIRECT_TEXT)
			return walk_code(walk, name, &source);
		if (input->kind == REDIRECT_READ && !is_stream(walk, &source))
			return true;
	}
	return failure(walk->err, REASON_FORBIDDEN,
	               "the programs that %s would read from a pipe can't be known from the line; "
	               "write the commands on the line itself",
	               name);
}

/* What a script holds is not on the line, so only one that comes from the line is looked at. */
static bool walk_script_file(struct walk *walk, const char *name, struct invocation rest)
{
	if (!rest.count || text_equal(rest.words->text, "/dev/stdin"))
		return walk_input(walk, name, rest.input);
	if (!is_stream(walk, rest.words))
		return true;
	return walk_input(walk, name, NULL);
}

static bool walk_shell(struct walk *walk, const char *name, struct invocation rest)
{
	bool has_code = false, reads_input = false, ended = false;

	while (!ended && rest.count && *rest.words->text && strchr("-+", *rest.words->text)) {
		const struct token *word = rest.words;
		size_t values = 0;

		if (!token_is_known(word))
			return hides_program(walk, name, word);
		if (words_have("--help|--version", word->text))
			return true;
		ended = words_have("-|--", word->text);
		if (word->text[1] == '-' && !ended &&
		    !words_have("--login|--noprofile|--norc|--posix|--verbose", word->text))
			return hides_program(walk, name, word);
		for (const char *c = word->text + 1; *c && word->text[1] != '-'; c++) {
			has_code |= *c == 'c';
			reads_input |= *c == 's';
			values += *c == 'o' || *c == 'O';
		}
		for (rest = after(rest, 1); values && rest.count; values--, rest = after(rest, 1))
			if (rest.words->splits)
				return hides_program(walk, name, rest.words);
	}
	if (has_code && !rest.count)
		return true;
	if (has_code)
		return walk_code(walk, name, rest.words);
	if (reads_input)
		return walk_input(walk, name, rest.input);
	/* A computed word may be -c, with the code in itself or in the next one. */
	if (!ended && rest.count && *rest.words->text == *UNKNOWN_PIECE &&
	    (rest.words->splits || (rest.count > 1 && !strchr(rest.words->text, '/'))))
		return failure(walk->err, REASON_FORBIDDEN,
		               "`%s` hides what %s would run; put -- before the script's name",
		               rest.words->shown, name);
	return walk_script_file(walk, name, rest);
}

static bool walk_trap(struct walk *walk, struct invocation rest)
{
	if (rest.count && words_have("-|-l|-p", rest.words->text))
		return true;
	if (rest.count == 1 && !rest.words->splits)
		return true;
	if (!rest.count)
		return true;
	return walk_code(walk, "trap", rest.words);
}

/* For a builtin with one option that runs a program, or renames one. */
static bool lacks_option(struct walk *walk, const char *name, struct invocation rest, char letter)
{
	for (size_t i = 0; i < rest.count; i++)
		if (*rest.words[i].text == '-' && strchr(rest.words[i].text, letter))
			return hides_program(walk, name, &rest.words[i]);
	return true;
}

/* npx and the like. Their options are too many to follow, so the first other word is taken. */
static bool walk_project_program(struct walk *walk, struct invocation rest)
{
	while (rest.count && *rest.words->text == '-')
		rest = after(rest, 1);
	rest.lookup = LOOKUP_PROJECT;
	return walk_call(walk, rest);
}

bool walk_wrapped(struct walk *walk, const char *name, struct invocation call)
{
	struct invocation rest = after(call, 1);
	const char *first = rest.count ? rest.words->text : "";
	struct invocation operands = after(rest, text_equal(first, "--"));

	for (size_t i = 0; i < ARRAY_LEN(wrappers); i++)
		if (text_equal(name, wrappers[i].name))
			return walk_wrapper(walk, &wrappers[i], rest);
	if (words_have("sh|bash|dash|ash|ksh|zsh", name))
		return walk_shell(walk, name, rest);
	if (words_have(".|source", name))
		return walk_script_file(walk, name, operands);
	if (text_equal(name, "eval"))
		return walk_joined(walk, name, operands);
	if (text_equal(name, "trap"))
		return walk_trap(walk, operands);
	if (text_equal(name, "find"))
		return walk_find(walk, rest);
	if (text_equal(name, "hash"))
		return lacks_option(walk, name, rest, 'p');
	if (text_equal(name, "jobs"))
		return lacks_option(walk, name, rest, 'x');
	if (words_have("mapfile|readarray", name))
		return lacks_option(walk, name, rest, 'C');
	if (words_have("npx|uvx", name))
		return walk_project_program(walk, rest);
	if ((words_have("uv|poetry|pipenv|pipx", name) && text_equal(first, "run")) ||
	    (words_have("npm|pnpm|yarn|bundle", name) && text_equal(first, "exec")))
		return walk_project_program(walk, after(rest, 1));
	return true;
}
