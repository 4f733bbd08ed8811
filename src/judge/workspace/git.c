/* The git commands that read from a forge. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "judge/classify/words.h"
#include "judge/workspace/cli_words.h"

#define OUTPUT "q,quiet v,verbose progress no-progress "
#define FETCHING "p,prune t,tags no-tags depth= unshallow "

static const struct {
	const char *name;
	const char *options;
} operations[] = {
	[GIT_CLONE] = {"clone", OUTPUT "b,branch= depth= single-branch no-single-branch no-tags "
                                       "o,origin= n,no-checkout bare"},
	[GIT_FETCH] = {"fetch", OUTPUT FETCHING "all f,force deepen="},
	[GIT_PULL] = {"pull",
                      OUTPUT FETCHING "ff-only ff no-ff r,rebase no-rebase no-edit autostash"},
	[GIT_LS_REMOTE] = {"ls-remote", "q,quiet heads t,tags refs symref exit-code sort="},
};

size_t git_subcommand_index(const char *const *argv)
{
	static const char valued[] =
		"-C|-c|--git-dir|--work-tree|--namespace|--config-env|--attr-source";
	size_t i = 1;

	while (argv[i] && *argv[i] == '-')
		i += words_have(valued, argv[i]) && argv[i + 1] ? 2 : 1;
	return i;
}

static bool has_only(const char *text, size_t len, const char *punctuation)
{
	for (size_t i = 0; i < len; i++)
		if (!isalnum((unsigned char)text[i]) && !strchr(punctuation, text[i]))
			return false;
	return len > 0;
}

static bool is_plain_url(const char *text)
{
	if (!words_have("https://*|http://*", text))
		return false;
	const char *host = strchr(text, '/') + 2, *path = host + strcspn(host, "/");

	return has_only(host, (size_t)(path - host), ".-:[]") &&
	       has_only(path, strlen(path), "/._-~+") && !words_have("*/../*|*/..", path);
}

static bool is_local_path(const char *text)
{
	return words_have(".|..|./*|../*|/*|file://*", text);
}

static bool read_repository(struct cli_words *words, const char *text, struct git_line *out)
{
	out->repository_is_url = is_plain_url(text);
	out->repository = xstrdup(text);
	if (out->repository_is_url ||
	    (out->operation != GIT_CLONE && has_only(text, strlen(text), "._-")))
		return true;
	/* It is not quoted, since it may hold a password. */
	return refuse(words, "git gets the credential only for a remote's name or a URL like "
	                     "https://HOST/OWNER/REPOSITORY, with no user or password in it");
}

static bool read_leading_options(struct cli_words *words, struct git_line *out)
{
	for (; **words->next == '-'; words->next++) {
		if (words_have("--no-pager|-P", *words->next))
			continue;
		if (!text_equal(*words->next, "-C") || out->directory)
			return refuse(words,
			              "`%s` is not an option that git may be given with the "
			              "credential; only one -C DIRECTORY may come before %s",
			              clip(*words->next, 80), operations[out->operation].name);
		out->directory = xstrdup(*++words->next);
	}
	words->next++;
	return true;
}

static bool check_values(struct cli_words *words, const struct git_line *git)
{
	int64_t number;

	for (size_t i = 0; i < words->options.len; i++) {
		const char *option = words->options.items[i], *value = strchr(option, '=');

		if (words_have("--depth=*|--deepen=*", option) &&
		    !text_to_int(value + 1, 1, INT32_MAX, &number))
			return refuse(words, "`%s` needs a number of commits", clip(option, 80));
		if (value && !cli_value(option, "sort") && (!value[1] || value[1] == '-'))
			return refuse(words, "`%s` needs a name that starts with no dash",
			              clip(option, 80));
	}
	if (git->operation == GIT_CLONE && (!words->operands.len || words->operands.len > 2))
		return refuse(words, "git clone takes a URL and at most one directory");
	for (size_t i = 1; git->operation != GIT_CLONE && i < words->operands.len; i++) {
		const char *ref = words->operands.items[i];

		if (!has_only(ref, strlen(ref), "/._-+:*^@{}#") || strstr(ref, ".."))
			return refuse(words, "`%s` is not a ref; name a branch or a tag",
			              clip(ref, 80));
	}
	return true;
}

/* Every address that git takes for a remote one has a colon. */
static bool names_remote(char *const *word)
{
	for (; *word; word++)
		if (strchr(*word, ':') && !is_local_path(*word))
			return true;
	return false;
}

enum cli_verdict check_git(struct cli_words *words, const char *subcommand, struct git_line *out)
{
	while (!text_equal(operations[out->operation].name, subcommand))
		out->operation++;
	if (out->operation == GIT_CLONE && !names_remote(words->next))
		return CLI_ORDINARY;
	if (!read_leading_options(words, out) ||
	    !cli_read_rest(words, operations[out->operation].options)) {
		refuse(words,
		       "%s. For a public repository, `command git ...` runs with any option "
		       "and no credential",
		       words->err->message);
		return CLI_REFUSED;
	}
	const struct strlist *operands = &words->operands;

	if (operands->len && is_local_path(operands->items[0]))
		return CLI_ORDINARY;
	if (operands->len && !read_repository(words, operands->items[0], out))
		return CLI_REFUSED;
	if (!check_values(words, out))
		return CLI_REFUSED;
	out->options = strlist_copy(&words->options);
	for (size_t i = 1; i < operands->len; i++)
		strlist_add(&out->operands, operands->items[i]);
	return CLI_CREDENTIALED;
}
