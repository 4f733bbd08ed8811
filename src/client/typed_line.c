#include "client/typed_line.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "judge/classify.h"
#include "shell/syntax.h"

enum {
	MOST_QUOTED_BYTES = 30
};

static bool ends_in_backslash(const char *line)
{
	bool is_open = false;

	for (size_t len = strlen(line); len && line[len - 1] == '\\'; len--)
		is_open = !is_open;
	return is_open;
}

static char *quote_error(const char *line, const struct remark *error)
{
	const char *place = line + error->span.start;
	size_t len = utf8_prefix(place, error->span.end - error->span.start, MOST_QUOTED_BYTES);

	if (*place == '\n')
		return xasprintf("a line's end %s", error->what);
	return xasprintf("`%.*s` %s", (int)len, place, error->what);
}

enum line_state line_check(const char *line, char **problem)
{
	enum line_state state = LINE_WHOLE;
	struct arena arena = {0};
	struct script script;

	shell_parse(&arena, line, strlen(line), 0, &script);
	if (script.is_unfinished || (script.root && ends_in_backslash(line)))
		state = LINE_UNFINISHED;
	else if (!script.root)
		state = LINE_WRONG;
	if (state == LINE_WRONG && problem)
		*problem = quote_error(line, &script.error);
	arena_free(&arena);
	return state;
}

/* NULL unless it runs first, and in the line's own shell. */
static const struct node *first_command(const struct node *node)
{
	for (; node; node = node->children) {
		if (node->background || node->in_parentheses || node->redirects || node->prefix_len)
			return NULL;
		if (node->kind == NODE_SIMPLE)
			return node->assignments || !node->words ? NULL : node;
		if (node->kind != NODE_LIST && node->kind != NODE_FALLBACK)
			return NULL;
	}
	return NULL;
}

static bool is_home(const struct part *part)
{
	return part->kind == PART_PARAMETER && text_equal(part->text, "HOME") && !part->prefix &&
	       !part->op[0] && !part->subscript;
}

/* NULL if the shell would expand anything but a first ~ or $HOME, which becomes ~. */
static char *literal_path(const struct word *word)
{
	const struct part *part = word->parts;
	struct buf path = {0};
	bool is_literal = true;

	/* An opening quote leaves one. */
	while (part && part->kind == PART_TEXT && !part->len)
		part = part->next;
	if (part && is_home(part)) {
		buf_addc(&path, '~');
		part = part->next;
	}
	for (; part && is_literal; part = part->next) {
		is_literal =
			part->kind == PART_TEXT && (part->quoted || !strpbrk(part->text, "*?[{"));
		if (is_literal && part->quoted && !path.len && *part->text == '~')
			buf_adds(&path, "./");
		if (is_literal)
			buf_add(&path, part->text, part->len);
	}

	const char *text = buf_str(&path);

	if (is_literal && (*text != '~' || !text[1] || text[1] == '/'))
		return buf_take(&path);
	buf_free(&path);
	return NULL;
}

static char *read_cd_path(const struct word *operand)
{
	bool takes_options = !operand || !text_equal(word_bare(operand), "--");

	if (!takes_options)
		operand = operand->next;
	if (!operand)
		return xstrdup("~");
	if (operand->next)
		return NULL;

	char *path = literal_path(operand);

	if (path && takes_options && path[0] == '-' && path[1])
		replace_string(&path, NULL);
	return path;
}

/* False if something else than the next command follows, as in `cd x || exit`. */
static bool find_rest(const char *line, size_t end, size_t *rest)
{
	const char *at = line + end + strspn(line + end, " \t");

	if (*at == '#')
		at += strcspn(at, "\n");
	if (text_starts_with(at, "&&"))
		at += strlen("&&");
	else if (*at == ';')
		at++;
	else if (*at && *at != '\n')
		return false;
	*rest = (size_t)(at - line) + strspn(at, " \t\n");
	return true;
}

bool line_starts_with_cd(const char *line, struct line_cd *cd)
{
	struct arena arena = {0};
	struct script script;
	bool found = false;

	shell_parse(&arena, line, strlen(line), 0, &script);

	const struct node *command = first_command(script.root);

	if (command && !command->words->span.start && text_equal(word_bare(command->words), "cd")) {
		for (const struct word *word = command->words; word; word = word->next)
			cd->len = word->span.end;
		found = find_rest(line, cd->len, &cd->rest);
	}
	if (found)
		cd->path = read_cd_path(command->words->next);
	arena_free(&arena);
	return found;
}

static bool runs_in_subshell(const struct node *node)
{
	return node->background || node->in_parentheses || node->kind == NODE_PIPELINE ||
	       node->kind == NODE_COPROCESS;
}

static bool is_call_of(const struct node *node, const char *const *names, size_t count)
{
	const struct word *word = node->kind == NODE_SIMPLE ? node->words : NULL;

	if (word &&
	    (text_equal(word_bare(word), "builtin") || text_equal(word_bare(word), "command")))
		word = word->next;
	if (!word || !word->parts || word->parts->kind != PART_TEXT)
		return false;

	char *name = literal_path(word);
	bool found = name && text_index(name, names, count) >= 0;

	free(name);
	return found;
}

static bool moves(const struct node *node)
{
	static const char *const names[] = {"cd", "pushd", "popd"};

	if (runs_in_subshell(node))
		return false;
	for (const struct node *child = node->children; child; child = child->next)
		if (moves(child))
			return true;
	return is_call_of(node, names, ARRAY_LEN(names));
}

static bool ends_with_setting(const struct node *node)
{
	static const char *const names[] = {".", "alias", "export", "source", "umask", "unset"};

	while (node && node->kind == NODE_LIST && !runs_in_subshell(node))
		for (node = node->children; node && node->next;)
			node = node->next;
	if (!node || runs_in_subshell(node))
		return false;
	if (!node->words)
		return node->assignments != NULL;
	return node->words->next && is_call_of(node, names, ARRAY_LEN(names));
}

enum line_loss line_find_loss(const char *line)
{
	enum line_loss loss = LINE_LOSES_NOTHING;
	struct arena arena = {0};
	struct script script;

	shell_parse(&arena, line, strlen(line), 0, &script);
	if (script.root && moves(script.root))
		loss = LINE_LOSES_CD;
	else if (ends_with_setting(script.root))
		loss = LINE_LOSES_SETTING;
	arena_free(&arena);
	return loss;
}

/* A later one may be what the line itself makes. */
static void add_first_if_path(const char *line, struct strlist *programs)
{
	struct arena arena = {0};
	struct script script;

	shell_parse(&arena, line, strlen(line), 0, &script);

	const struct node *command = first_command(script.root);
	const char *program = command ? word_bare(command->words) : NULL;

	if (program && strchr(program, '/') && !strpbrk(program, "~*?[{"))
		strlist_add(programs, program);
	arena_free(&arena);
}

void line_list_unknown_programs(const char *line, struct strlist *programs, bool *escalates)
{
	struct judgement judgement;

	add_first_if_path(line, programs);
	classify(line, strlen(line), DIALECT_BASH, NULL, &judgement);
	/* A file that is sourced may define the names after it. */
	for (size_t i = 0; i < judgement.script_count && judgement.scripts[i].executed; i++) {
		const struct script_file *file = &judgement.scripts[i];

		if (file->place == SCRIPT_IN_PATH && strlist_has(&judgement.programs, file->path))
			strlist_add(programs, file->path);
	}
	*escalates = judgement.escalates;
	judgement_free(&judgement);
}

static void begin_word(struct last_word *word, size_t start)
{
	buf_truncate(&word->text, 0);
	word->start = start;
	word->is_literal = true;
}

static void add_quoted_byte(struct last_word *word, char byte)
{
	if (byte == '~' && !word->text.len)
		buf_adds(&word->text, "./");
	buf_addc(&word->text, byte);
}

void line_read_last_word(const char *text, size_t len, struct last_word *word)
{
	char quote = 0;

	*word = (struct last_word){.is_literal = true};
	for (size_t i = 0; i < len; i++) {
		char byte = text[i];
		bool escapes = byte == '\\' && quote != '\'' && i + 1 < len;

		if (escapes && (!quote || strchr("$`\"\\", text[i + 1]))) {
			add_quoted_byte(word, text[++i]);
		} else if (quote ? byte == quote : byte == '\'' || byte == '"') {
			quote = (char)(quote ? 0 : byte);
		} else if (quote) {
			word->is_literal &= quote == '\'' || !strchr("$`", byte);
			add_quoted_byte(word, byte);
		} else if (strchr(" \t\n;&|<>()", byte) ||
		           (byte == '=' && !strchr(buf_str(&word->text), '/'))) {
			begin_word(word, i + 1);
		} else {
			word->is_literal &= !strchr("$`*?[{\\", byte);
			buf_addc(&word->text, byte);
		}
	}
}

void line_add_quoted(struct buf *out, const char *text, size_t len)
{
	for (size_t i = 0; i < len; i++) {
		unsigned char byte = (unsigned char)text[i];

		if (byte < ' ' || byte == 0x7f)
			buf_addf(out, "'%c'", byte);
		else if (byte >= 0x80 || isalnum(byte) || strchr("_-+./:@%,", byte))
			buf_addc(out, (char)byte);
		else
			buf_addf(out, "\\%c", byte);
	}
}
