#include "judge/runbook/pattern.h"

#include <ctype.h>
#include <limits.h>
#include <regex.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/buf.h"

enum {
	MAX_STEPS = 8192,
	MAX_DEPTH = 32,
	UNBOUNDED = -1,
};

enum operation {
	TAKE_BYTE,
	FORK, /* to the next step, and to the one at offset */
	JUMP,
	AT_START,
	AT_END,
};

/* Offsets are relative, so a run of steps can be copied. Past the last step is a match. */
struct step {
	enum operation operation;
	int offset;
	uint8_t bytes[(UCHAR_MAX + 1) / CHAR_BIT];
};

struct pattern {
	bool is_list; /* it has no class and no repetition */
	int len;
	struct step steps[MAX_STEPS];
};

struct compiler {
	struct pattern *pattern;
	const char *at;
	int depth;
	struct error *err;
};

static void step_allow(struct step *step, unsigned char byte)
{
	step->bytes[byte / CHAR_BIT] |= (uint8_t)(1U << byte % CHAR_BIT);
}

static bool step_takes(const struct step *step, unsigned char byte)
{
	return step->bytes[byte / CHAR_BIT] & 1U << byte % CHAR_BIT;
}

static bool refuse(const struct compiler *c, const char *cause)
{
	return failure(c->err, REASON_INVALID, "%s", cause);
}

static bool insert(struct compiler *c, int place, const struct step *steps, int count)
{
	struct pattern *pattern = c->pattern;
	struct step *gap = pattern->steps + place;

	if (count > MAX_STEPS - pattern->len)
		return refuse(c, "it repeats too much; use smaller counts, or + or *");
	memmove(gap + count, gap, (size_t)(pattern->len - place) * sizeof(*gap));
	memcpy(gap, steps, (size_t)count * sizeof(*gap));
	pattern->len += count;
	return true;
}

static bool append(struct compiler *c, enum operation operation, int offset)
{
	return insert(c, c->pattern->len, &(struct step){operation, offset, {0}}, 1);
}

static bool add_byte(struct compiler *c, char byte)
{
	struct step step = {TAKE_BYTE};

	step_allow(&step, (unsigned char)byte);
	return insert(c, c->pattern->len, &step, 1);
}

/* The C library says which bytes text stands for. A second line must be asked for by name. */
static bool add_class(struct compiler *c, const char *text)
{
	struct step step = {TAKE_BYTE};
	regex_t class;

	if (regcomp(&class, text, REG_EXTENDED | REG_NOSUB))
		return refuse(c, "a [ ] has a bad range or an unknown class");
	for (int byte = 1; byte <= UCHAR_MAX; byte++)
		if (byte != '\n' && regexec(&class, (char[]){(char)byte, '\0'}, 0, NULL, 0) == 0)
			step_allow(&step, (unsigned char)byte);
	regfree(&class);
	c->pattern->is_list = false;
	return insert(c, c->pattern->len, &step, 1);
}

/* What \d, \w or \s is between POSIX's brackets, or NULL. */
static const char *shorthand(int letter)
{
	switch (letter) {
	case 'd':
		return "[:digit:]";
	case 'w':
		return "[:alnum:]_";
	case 's':
		return "[:space:]";
	default:
		return NULL;
	}
}

/* A backslash escapes here too, as it does in Perl and Python. */
static bool read_bracket_item(struct compiler *c, struct buf *class)
{
	const char *at = c->at, *end = at + 1;

	if (at[0] == '\\' && at[1]) {
		if (shorthand(at[1]))
			buf_adds(class, shorthand(at[1]));
		else if (isalnum((unsigned char)at[1]))
			return failure(c->err, REASON_INVALID, "a [ ] can't hold \\%c", at[1]);
		else
			buf_addf(class, "[.%c.]", at[1]);
		c->at += 2;
		return true;
	}
	if (at[0] == '[' && at[1] && strchr(":.=", at[1])) {
		end = strstr(at + 2, (char[]){at[1], ']', '\0'});
		end = end ? end + 2 : NULL;
	}
	if (!*at || !end)
		return refuse(c, "a [ is not closed");
	buf_add(class, at, (size_t)(end - at));
	c->at = end;
	return true;
}

static bool add_bracket(struct compiler *c)
{
	struct buf class = {0};
	bool ok = false;

	buf_addc(&class, *c->at++);
	if (*c->at == '^')
		buf_addc(&class, *c->at++);
	do {
		if (!read_bracket_item(c, &class))
			goto out;
	} while (*c->at != ']');
	buf_addc(&class, *c->at++);
	ok = add_class(c, class.data);
out:
	buf_free(&class);
	return ok;
}

static bool add_escape(struct compiler *c)
{
	unsigned char letter = (unsigned char)c->at[1];

	if (!letter)
		return refuse(c, "it ends in a backslash");
	c->at += 2;
	if (letter == 'n')
		return add_byte(c, '\n');
	if (!isalnum(letter) && !strchr("<>`'", letter))
		return add_byte(c, (char)letter);
	if (!shorthand(tolower(letter)))
		return failure(c->err, REASON_INVALID, "\\%c has no meaning here", letter);

	char *class = xasprintf("[%s%s]", isupper(letter) ? "^" : "", shorthand(tolower(letter)));
	bool ok = add_class(c, class);

	free(class);
	return ok;
}

static bool add_alternatives(struct compiler *c);

static bool add_group(struct compiler *c)
{
	if (++c->depth > MAX_DEPTH)
		return refuse(c, "it is nested too deeply");
	c->at += strncmp(c->at, "(?:", 3) == 0 ? 3 : 1;
	if (!add_alternatives(c))
		return false;
	if (*c->at != ')')
		return refuse(c, "a ( is not closed");
	c->at++;
	c->depth--;
	return true;
}

static bool add_atom(struct compiler *c)
{
	switch (*c->at) {
	case '(':
		return add_group(c);
	case '[':
		return add_bracket(c);
	case '\\':
		return add_escape(c);
	case '.':
		c->at++;
		return add_class(c, ".");
	case '^':
	case '$':
		return append(c, *c->at++ == '^' ? AT_START : AT_END, 0);
	case '*':
		return refuse(c, "a * follows nothing; for any text, write .*");
	case '+':
	case '?':
	case '{':
		return failure(c->err, REASON_INVALID, "a %c follows nothing", *c->at);
	default:
		return add_byte(c, *c->at++);
	}
}

static int read_count(struct compiler *c, int if_none)
{
	int count = isdigit((unsigned char)*c->at) ? 0 : if_none;

	for (; isdigit((unsigned char)*c->at); c->at++)
		if (count <= MAX_STEPS)
			count = count * 10 + *c->at - '0';
	return count;
}

static bool read_bounds(struct compiler *c, int *least, int *most)
{
	char sign = *c->at++;

	*least = sign == '+';
	*most = sign == '?' ? 1 : UNBOUNDED;
	if (sign != '{')
		return true;

	bool is_empty = *c->at == '}';

	*least = *most = read_count(c, 0);
	if (*c->at == ',') {
		c->at++;
		*most = read_count(c, UNBOUNDED);
	}
	if (is_empty || *c->at != '}' || (*most != UNBOUNDED && *most < *least))
		return refuse(c, "a count must read {3}, {3,} or {3,5}");
	c->at++;
	return true;
}

static bool add_copies(struct compiler *c, const struct step *body, int len, int least, int most)
{
	int copies = most == UNBOUNDED ? least + 1 : most;

	for (int i = 0; i < copies; i++) {
		if (i >= least && !append(c, FORK, 1 + len + (most == UNBOUNDED)))
			return false;
		if (!insert(c, c->pattern->len, body, len))
			return false;
	}
	return most != UNBOUNDED || append(c, JUMP, -1 - len);
}

/* Of the steps from start on. */
static bool add_repetition(struct compiler *c, int start)
{
	int len = c->pattern->len - start, least, most;

	if (!read_bounds(c, &least, &most))
		return false;
	c->pattern->is_list = false;
	if (!len)
		return true;

	size_t size = (size_t)len * sizeof(struct step);
	struct step *body = memcpy(xmalloc(size), c->pattern->steps + start, size);

	c->pattern->len = start;

	bool ok = add_copies(c, body, len, least, most);

	free(body);
	return ok;
}

static bool add_sequence(struct compiler *c)
{
	while (*c->at && *c->at != '|' && *c->at != ')') {
		int start = c->pattern->len;

		if (!add_atom(c))
			return false;
		while (*c->at && strchr("*+?{", *c->at))
			if (!add_repetition(c, start))
				return false;
	}
	return true;
}

static bool add_alternatives(struct compiler *c)
{
	struct pattern *pattern = c->pattern;
	int start = pattern->len;

	if (!add_sequence(c))
		return false;
	while (*c->at == '|') {
		c->at++;
		if (!insert(c, start, &(struct step){FORK, pattern->len - start + 2, {0}}, 1))
			return false;

		int jump = pattern->len;

		if (!append(c, JUMP, 0))
			return false;
		if (!add_sequence(c))
			return false;
		pattern->steps[jump].offset = pattern->len - jump;
	}
	return true;
}

struct pattern *pattern_compile(const char *text, struct error *err)
{
	struct compiler c = {.pattern = xmalloc(sizeof(*c.pattern)), .at = text, .err = err};

	c.pattern->len = 0;
	c.pattern->is_list = true;
	if (!add_alternatives(&c))
		goto failed;
	if (!*c.at)
		return c.pattern;
	refuse(&c, "a ) closes nothing");
failed:
	free(c.pattern);
	return NULL;
}

void pattern_free(struct pattern *pattern)
{
	free(pattern);
}

/* The steps that the automaton is at. */
struct states {
	int len;
	short items[MAX_STEPS + 1];
	bool has[MAX_STEPS + 1];
};

static void states_add(struct states *states, int step)
{
	if (states->has[step])
		return;
	states->has[step] = true;
	states->items[states->len++] = (short)step;
}

/* Adds all that can be reached without taking a byte. */
static void spread(const struct pattern *pattern, struct states *states, bool at_start, bool at_end)
{
	for (int i = 0; i < states->len; i++) {
		int at = states->items[i];

		if (at == pattern->len)
			continue;

		enum operation operation = pattern->steps[at].operation;

		if (operation == FORK || operation == JUMP)
			states_add(states, at + pattern->steps[at].offset);
		if (operation == FORK || (operation == AT_START && at_start) ||
		    (operation == AT_END && at_end))
			states_add(states, at + 1);
	}
}

static bool takes_letter_or_digit(const struct step *step)
{
	for (int byte = 1; byte <= SCHAR_MAX; byte++)
		if (isalnum(byte) && step_takes(step, (unsigned char)byte))
			return true;
	return false;
}

static void feed(const struct pattern *pattern, struct states *states, const char *text,
                 enum first_byte first)
{
	for (const char *byte = text; *byte && states->len; byte++) {
		struct states next = {0};

		spread(pattern, states, byte == text, false);
		for (int i = 0; i < states->len; i++) {
			int at = states->items[i];

			if (at == pattern->len ||
			    !step_takes(&pattern->steps[at], (unsigned char)*byte))
				continue;
			if (byte == text && first == FIRST_SPELLED_OUT &&
			    takes_letter_or_digit(&pattern->steps[at]))
				continue;
			states_add(&next, at + 1);
		}
		*states = next;
	}
}

bool pattern_matches(const struct pattern *pattern, const char *value, enum first_byte first)
{
	struct states states = {0};

	states_add(&states, 0);
	feed(pattern, &states, value, first);
	spread(pattern, &states, !*value, true);
	return states.has[pattern->len];
}

bool pattern_admits_start(const struct pattern *pattern, const char *start, enum first_byte first)
{
	struct states states = {0};

	states_add(&states, 0);
	feed(pattern, &states, start, first);
	return states.len > 0;
}

bool pattern_admits_within(const struct pattern *pattern, const char *text)
{
	struct states states = {0};

	for (int at = 0; at < pattern->len; at++)
		states_add(&states, at);
	feed(pattern, &states, text, FIRST_ANYHOW);
	return states.len > 0;
}

bool pattern_is_list(const struct pattern *pattern)
{
	return pattern->is_list;
}

bool pattern_admits_only(const struct pattern *pattern, const char *bytes)
{
	for (int byte = 1; byte <= UCHAR_MAX; byte++) {
		if (strchr(bytes, byte))
			continue;
		for (int at = 0; at < pattern->len; at++)
			if (step_takes(&pattern->steps[at], (unsigned char)byte))
				return false;
	}
	return true;
}
