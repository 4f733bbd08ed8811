/*
 * libconfig wraps large numbers, drops the rest of a file after an unclosed comment or string, and
 * can exit on @include. So the text is first walked token by token: what would be misread is
 * refused, and what is harmless but would be a syntax error is mended. Line numbers are kept.
 */
#include "base/conf_file.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/decode.h"
#include "base/io.h"
#include "base/text.h"

enum {
	MAX_FILE_BYTES = 1024 * 1024,
	MAX_DEPTH = 32,
};

/* Stands for a kind of token, where punctuation stands for itself. */
enum {
	TOKEN_NAME = 'n',
	TOKEN_STRING = 's',
	TOKEN_SCALAR = 'v',
};

struct walk {
	const char *name;
	const char *at; /* in NUL-terminated text with Unix line ends */
	int line;
	struct buf out;
	int last; /* the previous token */
	int last_line;
	size_t comma_at; /* in out, when the previous token is a comma */
	struct {
		char closer;
		int line;
	} open[MAX_DEPTH];
	size_t depth;
	struct error *err;
};

static bool reject_at(const char *name, int line, struct error *err, const char *format,
                      va_list args) PRINTF_LIKE(4, 0);
static bool reject(struct walk *walk, int line, const char *format, ...) PRINTF_LIKE(3, 4);

static bool reject_at(const char *name, int line, struct error *err, const char *format,
                      va_list args)
{
	char *message = xvasprintf(format, args);

	error_set(err, REASON_INVALID, "%s:%d: %s", name, line, message);
	free(message);
	return false;
}

static bool reject(struct walk *walk, int line, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	reject_at(walk->name, line, walk->err, format, args);
	va_end(args);
	return false;
}

bool conf_file_reject(const char *name, const config_setting_t *setting, struct error *err,
                      const char *format, ...)
{
	va_list args;

	while (!config_setting_source_line(setting) && config_setting_parent(setting))
		setting = config_setting_parent(setting);
	va_start(args, format);
	reject_at(name, (int)config_setting_source_line(setting), err, format, args);
	va_end(args);
	return false;
}

static void normalise(struct buf *out, const char *bytes, size_t len)
{
	struct buf text = {0};

	buf_add(&text, bytes, len);
	/* Without a converter, the bytes are read as they are. */
	text_decode(&text);
	for (size_t i = 0; i < text.len; i++) {
		if (text.data[i] != '\r')
			buf_addc(out, text.data[i]);
		else if (text.data[i + 1] != '\n')
			buf_addc(out, '\n');
	}
	buf_addc(out, '\n');
	buf_free(&text);
}

static void copy_token(struct walk *walk, size_t len, int kind)
{
	buf_add(&walk->out, walk->at, len);
	walk->at += len;
	walk->last = kind;
	walk->last_line = walk->line;
}

static void skip_blank(struct walk *walk, size_t len)
{
	for (const char *end = walk->at + len; walk->at < end; walk->at++) {
		if (*walk->at == '\n') {
			buf_addc(&walk->out, '\n');
			walk->line++;
		}
	}
	buf_addc(&walk->out, ' ');
}

static bool in_list(const struct walk *walk)
{
	return walk->depth && walk->open[walk->depth - 1].closer != '}';
}

static bool walk_comment(struct walk *walk)
{
	const char *end = strstr(walk->at + 2, "*/");

	if (!end)
		return reject(walk, walk->line, "This comment is never closed. End it with */.");
	skip_blank(walk, (size_t)(end + 2 - walk->at));
	return true;
}

static bool walk_string(struct walk *walk)
{
	const char *end = walk->at + 1;

	for (; *end != '"' && *end != '\n'; end++) {
		if (*end == '\\' && strncasecmp(end + 1, "x00", 3) == 0)
			return reject(walk, walk->line, "Text can't hold \\x00. Remove it.");
		if (*end == '\\' && end[1] != '\n')
			end++;
	}
	if (*end != '"')
		return reject(walk, walk->line,
		              "A double quote is not closed on this line. Add or remove one.");
	/* libconfig would join two items, and leak a string that is out of place. */
	if (!in_list(walk) && walk->last != '=' && walk->last != TOKEN_STRING)
		return reject(walk, walk->line,
		              "This text belongs to no setting. Write: name = value; and put [ ] "
		              "around a list.");
	if (in_list(walk) && !strchr("([,", walk->last))
		return reject(walk, walk->line,
		              "Two items of a list run together. Put a comma between them.");
	copy_token(walk, (size_t)(end + 1 - walk->at), TOKEN_STRING);
	return true;
}

static bool walk_number(struct walk *walk, const char *word)
{
	const char *digits = word + (*word == '-' || *word == '+');
	bool hex = strncasecmp(digits, "0x", 2) == 0;
	char *end;

	errno = 0;

	long long value = strtoll(word, &end, hex ? 16 : 10);
	bool whole = end != word && (!*end || strcmp(end, "L") == 0 || strcmp(end, "LL") == 0);
	bool needs_suffix = whole && !*end && (value > INT32_MAX || value < INT32_MIN);

	if (whole && errno == ERANGE)
		return reject(walk, walk->line, "%s is too large. Use a smaller number.", word);
	if (whole && digits[0] == '0' && isdigit((unsigned char)digits[1]))
		return reject(walk, walk->line,
		              "%s could be meant as octal, but numbers are decimal. Leave out the "
		              "leading zero.",
		              word);
	if (!whole && (strtod(word, &end), *end))
		return reject(walk, walk->line,
		              "%s is not a number. Write a number without a unit, or put text in "
		              "double quotes.",
		              word);
	copy_token(walk, strlen(word), TOKEN_SCALAR);
	if (needs_suffix)
		buf_addc(&walk->out, 'L');
	return true;
}

static bool walk_bare_value(struct walk *walk, const char *word)
{
	static const char *const switches[] = {"yes", "on", "no", "off"};

	if (strcasecmp(word, "true") == 0 || strcasecmp(word, "false") == 0) {
		copy_token(walk, strlen(word), TOKEN_SCALAR);
		return true;
	}
	for (size_t i = 0; i < ARRAY_LEN(switches); i++)
		if (strcasecmp(word, switches[i]) == 0)
			return reject(walk, walk->line, "%s is not a value. Write %s.", word,
			              i < 2 ? "true" : "false");
	if (walk->last_line != walk->line && !in_list(walk))
		return reject(walk, walk->last_line,
		              "This setting has no value. Give it one, or remove the line.");
	return reject(walk, walk->line,
	              "%s is not a value. Put text in double quotes, and write a switch as true or "
	              "false.",
	              word);
}

static bool walk_word(struct walk *walk, size_t len)
{
	char *word = xmemdup(walk->at, len);
	bool ok = true;

	if (!isalpha((unsigned char)*word) && strpbrk(word, "0123456789") &&
	    strchr("0123456789+-.", *word))
		ok = walk_number(walk, word);
	else if (walk->last == '=' || in_list(walk))
		ok = walk_bare_value(walk, word);
	else
		copy_token(walk, len, TOKEN_NAME);
	free(word);
	return ok;
}

static bool walk_bracket(struct walk *walk)
{
	static const char openers[] = "([{", closers[] = ")]}";
	const char *opener = strchr(openers, *walk->at);

	if (opener) {
		if (walk->depth == MAX_DEPTH)
			return reject(walk, walk->line,
			              "Brackets nest more than %d deep. Close some.", MAX_DEPTH);
		walk->open[walk->depth].closer = closers[opener - openers];
		walk->open[walk->depth++].line = walk->line;
	} else if (!walk->depth) {
		return reject(walk, walk->line, "This %c closes nothing. Remove it.", *walk->at);
	} else if (walk->open[--walk->depth].closer != *walk->at) {
		return reject(walk, walk->line,
		              "The bracket from line %d is still open. Put %c before this %c.",
		              walk->open[walk->depth].line, walk->open[walk->depth].closer,
		              *walk->at);
	} else if (walk->last == ',') {
		walk->out.data[walk->comma_at] = ' ';
	}
	copy_token(walk, 1, *walk->at);
	return true;
}

static bool reject_character(struct walk *walk)
{
	uint32_t codepoint = 0;
	size_t len = utf8_decode(walk->at, strnlen(walk->at, 4), &codepoint);

	if (text_starts_with(walk->at, "@include"))
		return reject(walk, walk->line,
		              "@include is not supported. Put those settings in this file.");
	if (codepoint == '\'' || codepoint == '`' || (codepoint >= 0x2018 && codepoint <= 0x201f))
		return reject(walk, walk->line,
		              "Text goes in plain double quotes. Replace %.*s with \".", (int)len,
		              walk->at);
	if (!len || codepoint_is_hidden(codepoint))
		return reject(
			walk, walk->line,
			"This line holds an invisible character or is not UTF-8. Type it again.");
	return reject(
		walk, walk->line,
		"%.*s doesn't belong here. Put text in double quotes, and start a comment with #.",
		(int)len, walk->at);
}

static bool walk_token(struct walk *walk)
{
	const char *at = walk->at;
	size_t word = 0;

	if (isspace((unsigned char)*at)) {
		skip_blank(walk, 1);
		return true;
	}
	/* A no-break space comes with text pasted from a web page. */
	if (text_starts_with(at, "\xc2\xa0")) {
		skip_blank(walk, 2);
		return true;
	}
	if (*at == '#' || text_starts_with(at, "//")) {
		skip_blank(walk, strcspn(at, "\n"));
		return true;
	}
	if (text_starts_with(at, "/*"))
		return walk_comment(walk);
	if (*at == '"')
		return walk_string(walk);
	if (walk->last == TOKEN_NAME && *at != '=' && *at != ':')
		return reject(walk, walk->last_line,
		              "A name must be followed by = and a value. Write: name = value;");
	if (strchr("([{}])", *at))
		return walk_bracket(walk);
	if (strchr("=:;,", *at)) {
		walk->comma_at = walk->out.len;
		copy_token(walk, 1, *at == ':' ? '=' : *at);
		return true;
	}
	while (isalnum((unsigned char)at[word]) || strchr("_-+.*", at[word]))
		word++;
	return word ? walk_word(walk, word) : reject_character(walk);
}

static bool walk_text(struct walk *walk, const struct buf *text)
{
	const char *nul = memchr(text->data, '\0', text->len);

	walk->at = text->data;
	if (nul) {
		skip_blank(walk, (size_t)(nul - walk->at));
		return reject(walk, walk->line,
		              "This is not text: it holds a NUL byte. Save the file as UTF-8.");
	}
	while (*walk->at)
		if (!walk_token(walk))
			return false;
	if (walk->depth)
		return reject(walk, walk->open[walk->depth - 1].line,
		              "The bracket on this line is never closed. Add %c.",
		              walk->open[walk->depth - 1].closer);
	if (walk->last == TOKEN_NAME || walk->last == '=')
		return reject(walk, walk->last_line,
		              "This setting has no value. Write: name = value;");
	return true;
}

static bool read_mended(config_t *config, struct walk *walk)
{
	if (config_read_string(config, buf_str(&walk->out)))
		return true;

	const char *cause = config_error_text(config);
	int line = config_error_line(config);

	if (cause && strstr(cause, "duplicate"))
		return reject(walk, line, "This name is set twice. Remove one of the two.");
	if (cause && strstr(cause, "mismatched"))
		return reject(walk, line,
		              "This list mixes kinds of value. Put each text in double quotes.");
	return reject(walk, line,
	              "Syntax error. Write name = value; with commas between a list's items, and ( "
	              ") around a list of { } groups.");
}

bool conf_file_parse(config_t *config, const char *name, const char *text, size_t len,
                     struct error *err)
{
	struct walk walk = {.name = name, .line = 1, .err = err};
	struct buf normal = {0};

	normalise(&normal, text, len);

	bool ok = walk_text(&walk, &normal);

	if (ok)
		ok = read_mended(config, &walk);
	buf_free(&normal);
	buf_free(&walk.out);
	return ok;
}

bool conf_file_read(config_t *config, const char *path, struct error *err)
{
	struct buf text = {0};
	bool ok = read_file(path, MAX_FILE_BYTES, &text, err);

	if (ok)
		ok = conf_file_parse(config, path, buf_str(&text), text.len, err);
	buf_free(&text);
	return ok;
}
