/* Stricter than git and the forges are, so that no name means something else to either. */
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "protocol/forge.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define HEX "0123456789abcdef"

enum {
	MAX_PART_LEN = 100,
};

static bool ends_with(const char *text, size_t len, const char *suffix)
{
	return len >= strlen(suffix) &&
	       strncasecmp(text + len - strlen(suffix), suffix, strlen(suffix)) == 0;
}

static bool is_part(const char *text, size_t len)
{
	return len && len <= MAX_PART_LEN && strspn(text, ".") < len;
}

bool repository_check(const char *repository, struct error *err)
{
	size_t owner = strspn(repository, PLAIN);
	const char *name = repository[owner] == '/' ? repository + owner + 1 : "";
	size_t len = strspn(name, PLAIN);

	/* Both forges serve NAME.git as NAME, and a repository's wiki as NAME.wiki. */
	if (!is_part(repository, owner) || *repository == '-' || !is_part(name, len) || name[len] ||
	    ends_with(name, len, ".git") || ends_with(name, len, ".wiki"))
		return failure(err, REASON_INVALID,
		               "\"%s\" is not a repository. Write OWNER/NAME, in letters, digits, "
		               "dots, hyphens and underscores.",
		               clip(repository, 220));
	return true;
}

static const char *branch_fault(const char *branch)
{
	size_t len = strlen(branch);

	if (!len || len > MAX_BRANCH_LEN)
		return "Use 1 to 200 characters";
	if (branch[strspn(branch, PLAIN "/+")])
		return "Use only letters, digits and . _ - + /";
	if (strchr("-+./", *branch) || strchr("./", branch[len - 1]))
		return "Start and end it with a letter or digit";
	if (strstr(branch, "..") || strstr(branch, "//") || strstr(branch, "/.") ||
	    strcasestr(branch, ".lock/") || ends_with(branch, len, ".lock"))
		return "Leave out \"..\", \"//\", \"/.\" and \".lock\"";
	if (text_starts_with(branch, "refs/"))
		return "Leave out refs/ and heads/";
	if (strcasecmp(branch, "HEAD") == 0 ||
	    (len == COMMIT_ID_LEN && !branch[strspn(branch, HEX "ABCDEF")]))
		return "Choose one that git can't take for a commit";
	return NULL;
}

bool branch_check(const char *branch, struct error *err)
{
	const char *fault = branch_fault(branch);

	if (fault)
		return failure(err, REASON_INVALID, "\"%s\" is not a branch name. %s.",
		               clip(branch, 220), fault);
	return true;
}

bool commit_check(const char *commit, struct error *err)
{
	if (strspn(commit, HEX) != COMMIT_ID_LEN || commit[COMMIT_ID_LEN])
		return failure(
			err, REASON_INVALID,
			"\"%s\" is not a commit id. Give all 40 digits of it, in lower case; "
			"SHA-256 repositories are not supported.",
			clip(commit, 80));
	return true;
}
