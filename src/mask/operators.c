/* Where a command line's syntax ends a secret, so that masking one can't hide another command. */
#include "base/text.h"
#include "mask/scan.h"

struct nesting {
	char outer, inner; /* the open quotes, or 0 */
	/* How many more times the words of this command will be parsed, each undoing one quote. */
	int parses;
	bool shell; /* one was named, and its -c may follow */
};

static void note_word(struct nesting *nesting, const char *word, const char *end)
{
	size_t len = 0;

	while (word + len < end && is_name_char(word[len]))
		len++;

	struct slice name = {word, len};

	if (is_among(name, "eval ssh watch trap")) {
		nesting->parses++;
	} else if (is_among(name, "sh bash dash ash ksh zsh su runuser flock shell")) {
		nesting->shell = true;
	} else if (nesting->shell && word[0] == '-' && word[len - 1] == 'c') {
		nesting->parses++;
		nesting->shell = false;
	}
}

static void note_quote(struct nesting *nesting, char quote)
{
	if (quote == nesting->outer)
		nesting->outer = nesting->inner = '\0';
	else if (!nesting->outer)
		nesting->outer = quote;
	else if (nesting->inner)
		nesting->inner = '\0';
	else
		nesting->inner = quote;
}

char *cut_at_operators(const char *text, size_t len)
{
	char *cut = xmemdup(text, len);
	struct nesting nesting = {0};

	for (size_t i = 0; i < len; i++) {
		int depth = (nesting.outer != '\0') + (nesting.inner != '\0');
		bool substitutes = text[i] == '`' || text_starts_with(cut + i, "$(");

		if (text[i] == '\\' && nesting.outer != '\'') {
			/* Between double quotes, this is how the inner shell gets its own. */
			if (nesting.outer && cut[i + 1] == '"')
				note_quote(&nesting, '\'');
			i++;
		} else if (is_one_of(text[i], "\"'")) {
			/* In eval x='a b', b is a command. */
			if (!depth && nesting.parses && text[i - 1] == '=')
				cut[i] = '_';
			note_quote(&nesting, text[i]);
		} else if (depth > nesting.parses) {
			continue;
		} else if (is_one_of(text[i], ";&|\n") || (depth && substitutes)) {
			cut[i] = '\n';
			if (!depth)
				nesting = (struct nesting){0};
		} else if (is_name_char(text[i]) && (!i || !is_name_char(text[i - 1]))) {
			note_word(&nesting, text + i, text + len);
		}
	}
	return cut;
}
