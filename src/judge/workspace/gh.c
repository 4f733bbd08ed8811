/* The gh commands that only read. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "judge/classify/words.h"
#include "judge/workspace/cli_words.h"

#define HOST_URL "https://github.com/"

#define REPO "R,repo=text "
#define JSON "json= q,jq=text "
#define LIST JSON "L,limit= "
#define TICKETS REPO LIST "a,assignee= A,author= app= l,label=text S,search=text s,state= "
#define SEARCH LIST "owner= sort= order= visibility= "

static const struct {
	const char *command;
	const char *options;
} reads[] = {
	{"pr list|ls", TICKETS "B,base= H,head= d,draft"},
	{"pr view", REPO JSON "c,comments"},
	{"pr diff", REPO "color= name-only patch"},
	{"pr checks", REPO JSON "required watch fail-fast i,interval="},
	{"pr|issue status", REPO JSON},
	{"issue list|ls", TICKETS "mention= m,milestone=text"},
	{"issue view", REPO JSON "c,comments"},
	{"repo view", JSON "b,branch="},
	{"repo list|ls",
         LIST "archived no-archived fork source l,language=text topic= visibility="},
	{"run list|ls", REPO LIST "a,all b,branch= c,commit= created= e,event= s,status= u,user= "
                                  "w,workflow=text"},
	{"run view", REPO JSON "a,attempt= exit-status j,job= log log-failed v,verbose"},
	{"run watch", REPO "compact exit-status i,interval="},
	{"workflow list|ls", REPO LIST "a,all"},
	{"workflow view", REPO "r,ref= y,yaml"},
	{"release list|ls", REPO LIST "exclude-drafts exclude-pre-releases O,order="},
	{"release view", REPO JSON},
	{"label list|ls", REPO LIST "order= S,search=text sort="},
	{"cache list|ls", REPO LIST "k,key= O,order= r,ref= S,sort="},
	{"ruleset list|ls", REPO "L,limit= o,org= p,parents"},
	{"ruleset view", REPO "o,org= p,parents"},
	{"org list|ls", "L,limit="},
	{"status", "e,exclude= o,org="},
	{"search code", REPO LIST "extension= filename= language=text match= owner= size="},
	{"search commits",
         REPO SEARCH "author= author-date= committer= committer-date= hash= merge"},
	{"search issues|prs",
         REPO SEARCH "app= archived assignee= author= B,base= checks= closed= commenter= comments= "
                     "created= draft H,head= include-prs involves= label=text language=text match= "
                     "mentions= merged merged-at= milestone=text no-assignee no-label review= "
                     "review-requested= reviewed-by= state= updated="},
	{"search repos", SEARCH "archived created= forks= language=text license= match= size= "
                                "stars= topic= updated="},
	{"api", "X,method= f,raw-field=text F,field=text H,header=text i,include paginate slurp "
                "silent q,jq=text"},
};

static const struct {
	const char *command;
	const char *why;
} explained[] = {
	{"auth|config|alias|extension|extensions|ext", WHY_CREDENTIAL},
	{"pr create|new", "is not allowed in a workspace; commit to a branch and call pr_propose"},
	{"pr edit|ready", "is not allowed in a workspace; call pr_update"},
	{"repo clone", "runs git with options of its own; use git clone with the https URL"},
	{"pr checkout|co", "runs git with options of its own; use git fetch origin "
                           "pull/NUMBER/head:BRANCH, then git switch"},
};

/* gh's jq has the environment, and so the token, as env and $ENV. A field .env is harmless. */
static bool reads_environment(const char *program)
{
	for (const char *at = program; *at; at++) {
		if (strncmp(at, "env", 3) != 0 && strncmp(at, "ENV", 3) != 0)
			continue;
		unsigned char before = at > program ? (unsigned char)at[-1] : ' ';
		unsigned char earlier = at > program + 1 ? (unsigned char)at[-2] : ' ';
		bool is_field = before == '.' && earlier != '.' && !isdigit(earlier);

		if (!is_field && !isalpha(before) && before != '_' &&
		    !isalnum((unsigned char)at[3]) && at[3] != '_')
			return true;
	}
	return false;
}

static bool refuse_host(struct cli_words *words, const char *text)
{
	return refuse(words,
	              "`%s` may name another host, which must not get the credential; name the "
	              "repository as OWNER/REPOSITORY and the item by its number",
	              clip(text, 80));
}

static bool check_repository(struct cli_words *words, const char *text)
{
	const char *name = text;
	size_t slashes = 0;

	if (words_have(HOST_URL "*|github.com/*/*", text))
		name = strstr(text, ".com/") + strlen(".com/");
	for (const char *c = name; *c; c++) {
		slashes += *c == '/';
		if (slashes > 1 || (!isalnum((unsigned char)*c) && !strchr("/._-", *c)))
			return refuse_host(words, text);
	}
	return true;
}

static bool check_options(struct cli_words *words)
{
	for (size_t i = 0; i < words->options.len; i++) {
		const char *option = words->options.items[i], *value;

		value = cli_value(option, "repo");
		if (value && !check_repository(words, value))
			return false;
		if ((value = cli_value(option, "jq")) && reads_environment(value))
			return refuse(words, "env and $ENV in --jq would print the credential; "
			                     "leave them out");
		if ((value = cli_value(option, "field")) && strstr(value, "=@"))
			return refuse(words, "a field that starts with @ is read from a file; "
			                     "write its value out with --raw-field");
		if ((value = cli_value(option, "header")) &&
		    (strpbrk(value, "\r\n") ||
		     !words_match("accept:*|x-github-api-version:*", value, strlen(value), true)))
			return refuse(words, "gh api may set only the headers Accept and "
			                     "X-GitHub-Api-Version; leave the other out");
	}
	return true;
}

static bool check_api(struct cli_words *words)
{
	bool has_fields = false, has_method = false;

	for (size_t i = 0; i < words->options.len; i++) {
		const char *option = words->options.items[i];
		const char *method = cli_value(option, "method");

		if (method && strcasecmp(method, "GET") != 0)
			return refuse(words,
			              "gh api may only GET; propose changes with pr_propose");
		has_method |= method != NULL;
		has_fields |= words_have("--field=*|--raw-field=*", option);
	}
	if (words->operands.len != 1)
		return refuse(words, "gh api takes one path, such as repos/OWNER/REPOSITORY");
	const char *path = words->operands.items[0];

	if (words_have("graphql*|/graphql*", path))
		return refuse(words, "a GraphQL request is a POST, and gh api may only GET; use "
		                     "a REST path, or --json with gh pr, gh issue or gh repo");
	if (has_fields && !has_method)
		return refuse(words, "a field makes gh api POST; add --method GET");
	if (strstr(path, "://") || words_have("//*|*/../*|../*", path) || strchr(path, '\\'))
		return refuse(words,
		              "`%s` may name another host, which must not get the credential; "
		              "give a path, such as repos/OWNER/REPOSITORY",
		              clip(path, 80));
	return true;
}

static bool check_operands(struct cli_words *words, const char *group)
{
	for (size_t i = 0; i < words->operands.len && !text_equal(group, "search"); i++) {
		const char *operand = words->operands.items[i];

		if (text_equal(group, "repo") && !check_repository(words, operand))
			return false;
		if (words_have("*//*|*:/*", operand) && !text_starts_with(operand, HOST_URL))
			return refuse_host(words, operand);
	}
	return true;
}

static bool check_read(struct cli_words *words, const char *group, const char *options)
{
	if (!cli_read_rest(words, options))
		return false;
	if (!check_options(words))
		return false;
	if (text_equal(group, "api"))
		return check_api(words);
	return check_operands(words, group);
}

bool check_gh(struct cli_words *words)
{
	if (!cli_read_leading_options(words, REPO))
		return false;
	const char *group = *words->next;

	for (size_t i = 0; i < ARRAY_LEN(reads); i++)
		if (cli_take_command(words, reads[i].command))
			return check_read(words, group, reads[i].options);
	for (size_t i = 0; i < ARRAY_LEN(explained); i++)
		if (cli_is_command(words, explained[i].command))
			return cli_refuse_command(words, explained[i].why);
	return cli_refuse_command(words, WHY_NOT_A_READ);
}
