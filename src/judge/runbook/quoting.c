#include "judge/runbook/quoting.h"

#include <string.h>

#include "base/quote.h"

/*
 * It comes through the parser unchanged only if it was quoted in the right way. The escape comes
 * first, since any quote would end a $'...' around it.
 */
static const char probe[] = "\\t' \"$x\\ `* \\\\;'";

static void add_escaped(struct buf *out, const char *text, const char *special, const char *before,
                        const char *after)
{
	for (; *text; text++) {
		if (strchr(special, *text))
			buf_addf(out, "%s%c%s", before, *text, after);
		else
			buf_addc(out, *text);
	}
}

void quoting_apply(struct buf *out, enum quoting quoting, const char *text)
{
	if (quoting == QUOTING_UNKNOWN) {
		buf_adds(out, text);
	} else if (quoting == QUOTING_SINGLE) {
		add_escaped(out, text, "'", "'\\", "'");
	} else if (quoting == QUOTING_DOUBLE) {
		add_escaped(out, text, "\"$`\\", "\\", "");
	} else if (quoting == QUOTING_NONE && !strchr(text, ',') && !strstr(text, "..")) {
		/* Between braces, either of those would make several words. */
		shell_quote(out, text);
	} else {
		buf_addc(out, '\'');
		quoting_apply(out, QUOTING_SINGLE, text);
		buf_addc(out, '\'');
	}
}

struct search {
	const char *wanted;
	struct setting here;
	bool is_found;
};

static bool spells(const struct word *word, const char *wanted)
{
	struct buf text = SECRET_BUF;

	for (const struct part *part = word->parts; part; part = part->next) {
		if (part->kind == PART_TEXT)
			buf_add(&text, part->text, part->len);
		else
			buf_addc(&text, '\1');
	}

	bool found = strstr(buf_str(&text), wanted);

	buf_free(&text);
	return found;
}

static bool search_node(struct search *search, const struct node *node);

static bool search_substitution(void *context, const struct node *code)
{
	struct search *search = context;
	bool before = search->here.is_substituted;

	search->here.is_substituted = true;
	if (!search_node(search, code))
		return false;
	search->here.is_substituted = before;
	return true;
}

/* Like the others, it returns whether to go on. */
static bool search_word(struct search *search, const struct word *word, enum position position)
{
	if (!spells(word, search->wanted))
		return shell_visit_substitutions(word, search_substitution, search);
	search->here.position = position;
	search->is_found = true;
	return false;
}

static bool on_word(void *search, const struct word *word, enum word_role role)
{
	switch (role) {
	case AS_ARGUMENT:
		return search_word(search, word, POSITION_ARGUMENT);
	case AS_ASSIGNMENT:
	case AS_LOOP_VALUE:
		return search_word(search, word, POSITION_VARIABLE);
	case AS_PATTERN:
	case AS_TEST_OPERAND:
		return search_word(search, word, POSITION_COMPARED);
	default:
		return search_word(search, word, POSITION_OTHER);
	}
}

static bool on_redirect(void *search, const struct redirect *redirect)
{
	static const enum position positions[] = {
		[REDIRECT_READ] = POSITION_FILE,
		[REDIRECT_WRITE] = POSITION_FILE,
		[REDIRECT_COPY] = POSITION_OTHER,
		[REDIRECT_TEXT] = POSITION_INPUT,
	};

	return !redirect->target ||
	       search_word(search, redirect->target, positions[redirect->kind]);
}

static bool on_command(void *search UNUSED, const struct node *node UNUSED)
{
	return true;
}

static bool on_child(void *context, const struct node *child, enum child_role role)
{
	struct search *search = context;
	bool before = search->here.is_piped;

	search->here.is_piped |= role == RUNS_IN_PIPELINE && child->next;
	if (!search_node(search, child))
		return false;
	search->here.is_piped = before;
	return true;
}

static bool search_node(struct search *search, const struct node *node)
{
	static const struct shell_visitor visitor = {on_word, on_redirect, on_command, on_child,
	                                             false};

	return shell_visit(node, &visitor, search);
}

static struct search search_code(const char *code, const char *wanted)
{
	struct search search = {.wanted = wanted};
	struct arena arena = {0};
	struct script script;

	shell_parse(&arena, code, strlen(code), 0, &script);
	if (script.root && !script.ambiguity.what)
		search_node(&search, script.root);
	arena_free(&arena);
	return search;
}

static bool keeps_probe(const char *code, const char *marker, enum quoting quoting)
{
	const char *rest = strstr(code, marker) + strlen(marker);
	struct buf tried = SECRET_BUF, wanted = {0};

	buf_add(&tried, code, (size_t)(rest - code));
	quoting_apply(&tried, quoting, probe);
	buf_adds(&tried, rest);
	buf_addf(&wanted, "%s%s", marker, probe);

	bool is_kept = search_code(tried.data, wanted.data).is_found;

	buf_free(&tried);
	buf_free(&wanted);
	return is_kept;
}

struct setting quoting_find(const char *code, const char *marker)
{
	const char *rest = strstr(code, marker) + strlen(marker);
	struct setting setting = search_code(code, marker).here;

	if (keeps_probe(code, marker, QUOTING_NONE))
		setting.quoting = *rest == '<' || *rest == '>' ? QUOTING_ALWAYS : QUOTING_NONE;
	else if (keeps_probe(code, marker, QUOTING_SINGLE))
		setting.quoting = QUOTING_SINGLE;
	else if (keeps_probe(code, marker, QUOTING_DOUBLE))
		setting.quoting = QUOTING_DOUBLE;
	return setting;
}
