#include "judge/workspace/cli_words.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "judge/classify/words.h"

enum {
	MAX_LISTED_BYTES = 600,
	MAX_COMMAND_WORDS = 5,
};

struct known_option {
	char letter;
	char name[48];
	char kind[8]; /* "", "=", "=host" or "=text" */
};

/* Reads the entry at *list, and moves past it. */
static bool next_known(const char **list, struct known_option *out)
{
	const char *at = *list + strspn(*list, " ");

	if (!*at)
		return false;
	*out = (struct known_option){0};
	if (at[1] == ',') {
		out->letter = *at;
		at += 2;
	}
	size_t name_len = strcspn(at, "= "), len = strcspn(at, " ");

	if (name_len >= sizeof(out->name) || len - name_len >= sizeof(out->kind))
		abort();
	memcpy(out->name, at, name_len);
	memcpy(out->kind, at + name_len, len - name_len);
	*list = at + len;
	return true;
}

static bool refuse_option(struct cli_words *words, const char *word, const char *known)
{
	struct known_option option;
	struct buf names = {0};

	while (next_known(&known, &option))
		buf_addf(&names, "%s--%s", names.len ? " " : ". Allowed here: ", option.name);
	error_set(words->err, REASON_FORBIDDEN,
	          "`%.*s` is not an option that %s may be given here with the credential; leave it "
	          "out, or spell it in full if it is shortened%s",
	          (int)utf8_prefix(word, strcspn(word, "="), 80), word, words->cli,
	          names.len <= MAX_LISTED_BYTES ? buf_str(&names) : "");
	buf_free(&names);
	return false;
}

bool cli_check_host_part(struct cli_words *words, const char *text)
{
	for (const char *c = text; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr("-,", *c))
			return refuse(words,
			              "`%s` would become part of the address that %s sends the "
			              "credential to; use only letters, digits and dashes",
			              clip(text, 80), words->cli);
	return true;
}

bool cli_check_name(struct cli_words *words, const char *text)
{
	if (strstr(text, "://") || strpbrk(text, "?#%\\\t\r\n") ||
	    words_have("..|../*|*/..|*/../*|*=../*", text))
		return refuse(words,
		              "`%s` could send the request of %s somewhere else; give a plain "
		              "name or ID, not a URL",
		              clip(text, 80), words->cli);
	return true;
}

/* value is what the option's own word holds, or NULL. */
static bool add_option(struct cli_words *words, const struct known_option *option,
                       const char *value)
{
	if (!*option->kind && value)
		return refuse(words, "--%s takes no value here; leave the value out", option->name);
	if (*option->kind && !value) {
		/* Parsers differ on whether a word with a dash is a value or the next option. */
		if (!*words->next || **words->next == '-')
			return refuse(words, "--%s needs a value; write --%s=VALUE", option->name,
			              option->name);
		value = *words->next++;
	}
	if (value && text_equal(option->kind, "=") && !cli_check_name(words, value))
		return false;
	if (value && text_equal(option->kind, "=host") && !cli_check_host_part(words, value))
		return false;
	char *text = xasprintf("--%s%s%s", option->name, value ? "=" : "", value ? value : "");

	strlist_add(&words->options, text);
	free(text);
	return true;
}

static bool read_long_option(struct cli_words *words, const char *word, const char *known)
{
	const char *name = word + 2;
	size_t len = strcspn(name, "=");
	struct known_option option;

	for (const char *list = known; next_known(&list, &option);)
		if (strlen(option.name) == len && !strncmp(option.name, name, len))
			return add_option(words, &option, name[len] ? name + len + 1 : NULL);
	return refuse_option(words, word, known);
}

static bool find_letter(const char *known, char letter, struct known_option *option)
{
	while (next_known(&known, option))
		if (letter && option->letter == letter)
			return true;
	return false;
}

static bool read_option(struct cli_words *words, const char *known)
{
	const char *word = *words->next++, *at = word + 1;
	struct known_option option;

	if (*at == '-')
		return read_long_option(words, word, known);
	do {
		if (!find_letter(known, *at++, &option))
			return refuse_option(words, word, known);
		if (*option.kind)
			return add_option(words, &option, *at ? at + (*at == '=') : NULL);
		if (!add_option(words, &option, NULL))
			return false;
	} while (*at);
	return true;
}

bool cli_read_leading_options(struct cli_words *words, const char *known)
{
	while (*words->next && **words->next == '-')
		if (!read_option(words, known))
			return false;
	return true;
}

bool cli_read_rest(struct cli_words *words, const char *known)
{
	while (*words->next)
		if (**words->next != '-')
			strlist_add(&words->operands, *words->next++);
		else if (!read_option(words, known))
			return false;
	return true;
}

static bool is_command_word(const char *word)
{
	return word && isalnum((unsigned char)*word) &&
	       !word[strspn(word, "abcdefghijklmnopqrstuvwxyz0123456789-")];
}

bool cli_take_command(struct cli_words *words, const char *pattern)
{
	struct strlist choices = {0};
	size_t i = 0;

	strlist_split(&choices, pattern, " ");
	while (i < choices.len && is_command_word(words->next[i]) &&
	       words_have(choices.items[i], words->next[i]))
		i++;
	bool fits = i == choices.len;

	if (fits)
		words->next += i;
	strlist_free(&choices);
	return fits;
}

bool cli_is_command(const struct cli_words *words, const char *pattern)
{
	struct cli_words copy = *words;

	return cli_take_command(&copy, pattern);
}

bool cli_refuse_command(struct cli_words *words, const char *why)
{
	struct buf command = {0};

	buf_adds(&command, words->cli);
	for (size_t i = 0; i < MAX_COMMAND_WORDS && is_command_word(words->next[i]); i++)
		buf_addf(&command, " %s", clip(words->next[i], 60));
	error_set(words->err, REASON_FORBIDDEN, "`%s` %s", command.data, why);
	buf_free(&command);
	return false;
}

const char *cli_value(const char *option, const char *name)
{
	size_t len = strlen(name);

	return !strncmp(option + 2, name, len) && option[2 + len] == '=' ? option + 3 + len : NULL;
}
