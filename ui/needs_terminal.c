#include "ui/needs_terminal.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/strlist.h"
#include "base/text.h"
#include "shell/syntax.h"

#define CONNECTS "It connects to a server, which a read-only shell refuses"
#define ESCALATES "It takes another account's rights, which a read-only shell refuses"
#define SAVES "A read-only shell can show the file, but not save it"

enum {
	ANY = 1000
};

/* Lists are between spaces. A short option may be bundled with others, or with its value. */
static const struct program {
	const char *names;
	enum terminal_need need;
	const char *why;
	const char *batch;  /* options with which it needs no terminal */
	const char *valued; /* other options that take a value */
	int most_operands;  /* with more, it has been told what to do */
	bool is_shell;
	bool wraps; /* its operands are a command, which decides */
} programs[] = {
	{"vim vi nvim vim.tiny vim.basic", NEEDS_EDITOR, SAVES, "-e -E -es -Es --headless -h",
         "-c -u -i -S -T -t --cmd", .most_operands = ANY},
	{"nano pico joe mcedit micro", NEEDS_EDITOR, SAVES, "-V -h", .most_operands = ANY},
	{"emacs", NEEDS_EDITOR, SAVES, "--batch -batch --script", .most_operands = ANY},
	{"sudoedit", NEEDS_EDITOR, ESCALATES, .most_operands = ANY},
	{"visudo", NEEDS_WRITE_SHELL, SAVES, "-c --check -V", .most_operands = ANY},

	{"less more most view", NEEDS_READING_SHELL, .batch = "-V", .most_operands = ANY},
	{"man", NEEDS_READING_SHELL,
         .batch = "-k -f -w -P --pager --where --path --apropos --whatis", .most_operands = ANY},
	{"top", NEEDS_READING_SHELL, .batch = "-b --batch --batch-mode -h -v -V",
         .valued = "-d -n -o -p -u -U", .most_operands = ANY},
	{"htop btop nmon", NEEDS_READING_SHELL, .batch = "-h -V -f -F", .valued = "-d -p -s -u",
         .most_operands = ANY},
	{"ncdu", NEEDS_READING_SHELL, .batch = "-o -v -h", .most_operands = ANY},
	{"lnav", NEEDS_READING_SHELL, .batch = "-n -V -h -C", .valued = "-c -f",
         .most_operands = ANY},
	{"watch", NEEDS_READING_SHELL, .batch = "-h -v", .valued = "-n --interval", .wraps = true},
	{"bash sh dash zsh ksh fish", NEEDS_READING_SHELL, .batch = "-c", .is_shell = true},
	{"python python2 python3 ipython", NEEDS_READING_SHELL, .batch = "-c -m -V -h",
         .valued = "-W -X"},
	{"node irb", NEEDS_READING_SHELL, .batch = "-e -p -v -h --eval --print"},
	{"sqlite3", NEEDS_READING_SHELL, .batch = "-version -help", .most_operands = 1},

	{"psql", NEEDS_WRITE_SHELL, CONNECTS, "-c -f -l -V -? --command --file --list",
         "-d -h -p -U -v -P -F -R -L -o -T --dbname --host --port --username --set",
         .most_operands = 2},
	{"mysql mariadb", NEEDS_WRITE_SHELL, CONNECTS, "-e -V -? --execute --print-defaults",
         "-h -u -P -D -S -p --host --user --port --database --socket", .most_operands = 2},
	{"redis-cli valkey-cli", NEEDS_WRITE_SHELL, CONNECTS,
         "-v --scan --bigkeys --memkeys --hotkeys --stat --latency --eval --rdb --pipe --cluster",
         "-h -p -s -a -u -n --user --pass --cacert --cert --key", .most_operands = 0},
	{"mongosh mongo", NEEDS_WRITE_SHELL, CONNECTS, "--eval -f --file",
         "-u -p --host --port --username --password", .most_operands = 1},
	{"tmux screen", NEEDS_WRITE_SHELL, "It outlives the shell, which a read-only one refuses",
         "-V -v -ls -list -d", .most_operands = 0},
	{"su", NEEDS_WRITE_SHELL, ESCALATES, "-c --command -h -V", "-s -g", .most_operands = 1},
	{"sudo doas", NEEDS_WRITE_SHELL, ESCALATES, "-l -v -k -K -V -h --list",
         "-u -g -p -D -C -T --user --group", .wraps = true},
	{"env nice command exec", NEEDS_NO_TERMINAL, .batch = "-v -V", .valued = "-u -n -C",
         .wraps = true},
};

static bool is_listed(const char *list, const char *word, size_t len)
{
	for (const char *at = list; at && *at; at += strspn(at, " ")) {
		size_t listed = strcspn(at, " ");

		if (listed == len && memcmp(at, word, len) == 0)
			return true;
		at += listed;
	}
	return false;
}

static const struct program *find_program(const char *path)
{
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;

	for (size_t i = 0; i < ARRAY_LEN(programs); i++)
		if (is_listed(programs[i].names, name, strlen(name)))
			return &programs[i];
	return NULL;
}

enum option {
	OPTION_PLAIN,
	OPTION_BATCH,
	OPTION_TAKES_NEXT,
};

static enum option read_option(const struct program *program, const char *word)
{
	size_t len = strcspn(word, "=");

	if (is_listed(program->batch, word, len) || is_listed("--help --version", word, len))
		return OPTION_BATCH;
	if (word[1] == '-')
		return !word[len] && is_listed(program->valued, word, len) ? OPTION_TAKES_NEXT
		                                                           : OPTION_PLAIN;
	for (const char *letter = word + 1; *letter; letter++) {
		const char option[] = {'-', *letter};

		if (is_listed(program->batch, option, sizeof(option)))
			return OPTION_BATCH;
		if (!is_listed(program->valued, option, sizeof(option)))
			continue;
		/* What follows a bare -p, as in `mysql -p -e ...`, is no value. */
		return letter[1] ? OPTION_PLAIN : OPTION_TAKES_NEXT;
	}
	return OPTION_PLAIN;
}

struct arguments {
	bool is_batch, has_options;
	int operands;
	size_t first_operand;
};

static struct arguments read_arguments(const struct program *program, char *const *words,
                                       size_t count)
{
	struct arguments arguments = {.first_operand = count};

	for (size_t i = 1; i < count; i++) {
		if (*words[i] == '+' || (program->wraps && shell_assignment_length(words[i])))
			continue;
		if (*words[i] == '-') {
			enum option option = read_option(program, words[i]);

			arguments.has_options = true;
			arguments.is_batch |= option == OPTION_BATCH;
			if (option == OPTION_TAKES_NEXT && i + 1 < count && *words[i + 1] != '-')
				i++;
			continue;
		}
		if (!arguments.operands++)
			arguments.first_operand = i;
		if (program->wraps)
			break;
	}
	return arguments;
}

static struct terminal_use use_of_words(char *const *words, size_t count);

static struct terminal_use use_of_wrapper(const struct program *program, struct arguments arguments,
                                          char *const *words, size_t count)
{
	struct terminal_use own = {.need = program->need, .why = program->why};
	struct terminal_use inner =
		use_of_words(words + arguments.first_operand, count - arguments.first_operand);

	if (program->need == NEEDS_NO_TERMINAL)
		return inner;
	if (program->need == NEEDS_READING_SHELL) {
		/* `watch redis-cli info` connects, though it needs no terminal of its own. */
		const struct program *watched =
			arguments.operands ? find_program(words[arguments.first_operand]) : NULL;

		free(inner.file);
		if (watched && watched->need == NEEDS_WRITE_SHELL)
			return (struct terminal_use){.need = watched->need, .why = watched->why};
		return own;
	}
	if (!arguments.operands && arguments.has_options)
		return own;
	inner.is_bare_shell = false;
	inner.sudo = true;
	inner.why = program->why;
	if (inner.need == NEEDS_READING_SHELL)
		inner.need = NEEDS_WRITE_SHELL;
	/* Editing here knows only root. */
	if (arguments.has_options)
		replace_string(&inner.file, NULL);
	return inner;
}

static struct terminal_use use_of_words(char *const *words, size_t count)
{
	const struct program *program = count ? find_program(words[0]) : NULL;
	struct terminal_use use = {0};

	if (!program)
		return use;

	struct arguments arguments = read_arguments(program, words, count);

	if (arguments.is_batch)
		return use;
	if (program->wraps)
		return use_of_wrapper(program, arguments, words, count);
	if (arguments.operands > program->most_operands)
		return use;
	use.need = program->need;
	use.why = program->why;
	use.is_bare_shell = program->is_shell && count == 1;
	use.sudo = text_equal(program->names, "sudoedit");
	if (use.need == NEEDS_EDITOR && arguments.operands == 1 && *words[arguments.first_operand])
		use.file = xstrdup(words[arguments.first_operand]);
	return use;
}

/* A word that only the shell can work out reads as empty. */
static void add_word(struct strlist *words, const struct word *word)
{
	struct buf text = {0};
	bool is_known = true;

	for (const struct part *part = word->parts; part; part = part->next) {
		if (part->kind != PART_TEXT)
			is_known = false;
		else
			buf_add(&text, part->text, part->len);
	}
	if (!is_known && *buf_str(&text) != '-')
		buf_truncate(&text, 0);
	strlist_add(words, buf_str(&text));
	buf_free(&text);
}

static bool is_redirected(const struct node *node)
{
	for (const struct redirect *redirect = node->redirects; redirect; redirect = redirect->next)
		if (redirect->fd != 2)
			return true;
	return node->background;
}

static struct terminal_use use_of_command(const struct node *node)
{
	struct strlist words = {0};

	for (const struct word *word = node->words; word; word = word->next)
		add_word(&words, word);

	struct terminal_use use = use_of_words(words.items, words.len);

	strlist_free(&words);
	return use;
}

/* In a pipeline, a program has its input or its output already, and does without a terminal. */
static struct terminal_use use_of_node(const struct node *node)
{
	struct terminal_use most = {0};

	if (is_redirected(node))
		return most;
	if (node->kind == NODE_SIMPLE)
		return use_of_command(node);
	if (node->kind == NODE_FUNCTION || node->kind == NODE_COPROCESS || !node->children)
		return most;
	if (!node->children->next)
		return use_of_node(node->children);
	if (node->kind == NODE_PIPELINE)
		return most;
	for (const struct node *child = node->children; child; child = child->next) {
		struct terminal_use use = use_of_node(child);

		/* The other commands would be left out, and may decide which file is meant. */
		replace_string(&use.file, NULL);
		use.is_bare_shell = false;
		if (use.need > most.need)
			most = use;
	}
	return most;
}

struct terminal_use terminal_use_of(const char *line)
{
	struct arena arena = {0};
	struct script script;
	struct terminal_use use = {0};

	shell_parse(&arena, line, strlen(line), 0, &script);
	if (script.root)
		use = use_of_node(script.root);
	arena_free(&arena);
	return use;
}

static bool read_shell_options(const struct strlist *words, struct shell_line *out,
                               struct error *err)
{
	for (size_t i = 1; i < words->len; i++) {
		const char *option = words->items[i];
		bool has_value = i + 1 < words->len;
		int64_t ms;

		if (text_equal(option, "--write")) {
			out->write = true;
		} else if (text_equal(option, "--why") && has_value) {
			replace_string(&out->why, words->items[++i]);
		} else if (text_equal(option, "--for") && has_value) {
			if (!duration_parse(words->items[++i], &ms, err))
				return false;
			out->seconds = (ms + 999) / 1000;
		} else {
			return failure(err, REASON_INVALID,
			               "Type: [@VM] shell [--write] [--why TEXT] [--for TIME]");
		}
	}
	return true;
}

bool shell_line_read(const char *line, struct shell_line *out, struct error *err)
{
	struct arena arena = {0};
	struct strlist words = {0};
	struct script script;

	shell_parse(&arena, line, strlen(line), 0, &script);

	const struct node *node = script.root;

	while (node && node->children && !node->children->next)
		node = node->children;
	if (node && node->kind == NODE_SIMPLE)
		for (const struct word *word = node->words; word; word = word->next)
			add_word(&words, word);
	*out = (struct shell_line){.is_shell = words.len && text_equal(words.items[0], "shell")};

	bool ok = !out->is_shell || read_shell_options(&words, out, err);

	strlist_free(&words);
	arena_free(&arena);
	return ok;
}
