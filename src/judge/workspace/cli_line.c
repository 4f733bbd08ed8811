#include "judge/workspace/cli_line.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "judge/classify/words.h"
#include "judge/workspace/cli_words.h"
#include "judge/workspace/walk.h"

#define GIT_READS "clone|fetch|pull|ls-remote"

/* git has a check of its own. */
static bool (*const checks[CLI_COUNT])(struct cli_words *words) = {
	[CLI_GH] = check_gh, [CLI_AWS] = check_aws, [CLI_GCLOUD] = check_gcloud,
	[CLI_AZ] = check_az, [CLI_SCW] = check_scw, [CLI_DATABRICKS] = check_databricks,
};

static enum cli cli_find(const char *name)
{
	enum cli cli = 0;

	while (cli < CLI_COUNT && !text_equal(cli_name(cli), name))
		cli++;
	return cli;
}

/* Such a command needs no credential, so it is safe whatever else it says. */
static bool asks_for_help(enum cli cli, const char *const *argv)
{
	if (!argv[1] || words_have("help|version|--version", argv[1]))
		return true;
	for (size_t i = 1; argv[i]; i++)
		if (words_have("--help|-h", argv[i]) ||
		    (cli == CLI_AWS && !argv[i + 1] && i <= 3 && text_equal(argv[i], "help")))
			return true;
	return false;
}

static void set_hint(struct cli_line *out, enum cli cli, const char *why)
{
	if (out->hint)
		return;
	out->cli = cli;
	out->hint = xasprintf("%s ran without a credential: %s", cli_name(cli), why);
}

static bool refuse_proposal(struct walk *walk, enum cli cli, const char *command)
{
	struct cli_line *out = walk->context;

	out->verdict = CLI_REFUSED;
	out->cli = cli;
	return failure(
		&out->refusal, REASON_FORBIDDEN,
		"`%s` is not allowed in a workspace; commit to a branch and call pr_propose, "
		"or pr_update for an open pull request, and it is pushed after approval",
		command);
}

static bool note_git(struct walk *walk, const char *const *argv)
{
	const char *const *command = argv + git_subcommand_index(argv);

	if (!*command)
		return true;
	if (words_have("push|send-pack|http-push", *command))
		return refuse_proposal(walk, CLI_GIT, "git push");
	if (words_have(GIT_READS, *command))
		set_hint(walk->context, CLI_GIT,
		         "it gets one only alone on its line, by its bare name and with literal "
		         "words. Write git -C DIRECTORY in place of cd");
	else if (words_have("credential*", *command) ||
	         (words_have("submodule|remote", *command) && text_equal(command[1], "update")))
		set_hint(walk->context, CLI_GIT, "only clone, fetch, pull and ls-remote get one");
	return true;
}

/* Leaves a hint for a CLI that would want a credential, and refuses a push wherever it stands. */
static bool note_call(struct walk *walk, const struct invocation *call)
{
	enum cli cli = cli_find(path_name(call->words->text));

	if (cli == CLI_COUNT)
		return true;
	const char **argv = arena_alloc(&walk->arena, (call->count + 1) * sizeof(*argv));

	for (size_t i = 0; i < call->count; i++)
		argv[i] = call->words[i].text;
	if (asks_for_help(cli, argv))
		return true;
	if (cli == CLI_GIT)
		return note_git(walk, argv);
	if (cli == CLI_GH && text_equal(argv[1], "pr") && argv[2] &&
	    words_have("create|new", argv[2]))
		return refuse_proposal(walk, cli, "gh pr create");
	set_hint(walk->context, cli,
	         "it gets one only alone on its line and by its bare name, with no pipe, list, "
	         "redirection, assignment, variable or substitution. Quote words that hold "
	         "* ? [ { or ~, and select output with the program's own options");
	return true;
}

/* The tree leaves out "!" and "time", so the text tells whether anything comes before a word. */
static bool starts_line(const char *line, const struct word *word)
{
	const char *at = line + strspn(line, " \t\n");

	while (*at == '#') {
		at += strcspn(at, "\n");
		at += strspn(at, " \t\n");
	}
	return at == line + word->span.start;
}

static bool expands_tilde(const struct word *word)
{
	const struct part *part = word->parts;

	return !part->quoted &&
	       (*part->text == '~' || (shell_assignment_length(part->text) &&
	                               (strstr(part->text, "=~") || strstr(part->text, ":~"))));
}

/* The words of a line that is one command of literal words, and otherwise none. */
static struct strlist lone_command(const char *line)
{
	struct arena arena = {0};
	struct strlist argv = {0};
	struct script script;

	shell_parse(&arena, line, strlen(line), 0, &script);
	const struct node *node = script.ambiguity.what ? NULL : script.root;

	while (node && node->kind == NODE_LIST && !node->background && !node->redirects &&
	       node->children && !node->children->next)
		node = node->children;
	bool alone = node && node->kind == NODE_SIMPLE && !node->background && !node->redirects &&
	             !node->assignments && node->words && starts_line(line, node->words);

	for (const struct word *word = alone ? node->words : NULL; word; word = word->next) {
		struct token token = token_of_word(&arena, line, word);

		if (!token_is_known(&token) || expands_tilde(word)) {
			strlist_free(&argv);
			break;
		}
		strlist_add(&argv, token.text);
	}
	arena_free(&arena);
	return argv;
}

static void git_line_free(struct git_line *git)
{
	free(git->directory);
	free(git->repository);
	strlist_free(&git->options);
	strlist_free(&git->operands);
	*git = (struct git_line){0};
}

static void judge_lone_command(struct cli_line *out, enum cli cli)
{
	const char *const *argv = (const char *const *)out->argv.items;
	struct cli_words words = {cli_name(cli), out->argv.items + 1, .err = &out->refusal};

	if (asks_for_help(cli, argv))
		return;
	if (cli == CLI_GIT) {
		const char *subcommand = argv[git_subcommand_index(argv)];

		if (!subcommand || !words_have(GIT_READS, subcommand))
			return;
		out->verdict = check_git(&words, subcommand, &out->git);
	} else {
		out->verdict = checks[cli](&words) ? CLI_CREDENTIALED : CLI_REFUSED;
	}
	out->cli = cli;
	replace_string(&out->hint, NULL);
	strlist_free(&words.options);
	strlist_free(&words.operands);
}

void cli_line_judge(const char *line, struct cli_line *out)
{
	struct error unwalkable; /* programs_admit reports it */
	struct walk walk = {.visit = note_call, .context = out, .err = &unwalkable};

	*out = (struct cli_line){.verdict = CLI_ORDINARY};
	if (walk_line(&walk, line))
		out->argv = lone_command(line);
	if (out->argv.len && cli_find(out->argv.items[0]) != CLI_COUNT)
		judge_lone_command(out, cli_find(out->argv.items[0]));
	if (out->verdict != CLI_ORDINARY)
		replace_string(&out->hint, NULL);
	if (out->verdict != CLI_CREDENTIALED) {
		strlist_free(&out->argv);
		git_line_free(&out->git);
	}
}

void cli_line_free(struct cli_line *line)
{
	strlist_free(&line->argv);
	git_line_free(&line->git);
	replace_string(&line->hint, NULL);
}
