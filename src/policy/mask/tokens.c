/* Secrets known by their own shape, or by their place in a URL or a program's options. */
#include "policy/mask/scan.h"

enum {
	MAX_USERINFO = 512,
};

static const struct token {
	const char *prefix;
	size_t min_rest;
	const char *also; /* what the rest may hold besides letters and digits */
} tokens[] = {
	/* Clouds */
	{"AKIA", 16, ""},
	{"ASIA", 16, ""},
	{"IQoJb3JpZ2lu", 40, "+/="},
	{"FwoGZXIvYXdz", 40, "+/="},
	{"AIza", 30, "_-"},
	{"ya29.", 20, "_-."},
	{"GOCSPX-", 20, "_-"},
	{"dop_v1_", 32, ""},
	{"doo_v1_", 32, ""},
	{"dapi", 32, ""},
	{"hvs.", 20, "_-"},
	{"hvb.", 20, "_-"},
	{"tskey-", 16, "-"},
	{"AGE-SECRET-KEY-1", 20, ""},
	/* Forges and registries */
	{"ghp_", 20, "_"},
	{"gho_", 20, "_"},
	{"ghu_", 20, "_"},
	{"ghs_", 20, "_-."},
	{"ghr_", 20, "_"},
	{"github_pat_", 20, "_"},
	{"glpat-", 16, "_-."},
	{"glrt-", 16, "_-."},
	{"gldt-", 16, "_-"},
	{"glptt-", 16, "_-"},
	{"glcbt-", 16, "_-"},
	{"ATATT3", 20, "_-="},
	{"ATBB", 24, ""},
	{"npm_", 30, ""},
	{"pypi-AgE", 20, "_-"},
	{"dckr_pat_", 20, "_-"},
	{"hf_", 30, ""},
	/* Services */
	{"xoxb-", 10, "-"},
	{"xoxp-", 10, "-"},
	{"xoxa-", 10, "-"},
	{"xoxr-", 10, "-"},
	{"xoxs-", 10, "-"},
	{"xapp-1-", 10, "-"},
	{"sk_live_", 16, ""},
	{"sk_test_", 16, ""},
	{"rk_live_", 16, ""},
	{"whsec_", 20, "+/="},
	{"sk-ant-", 20, "_-"},
	{"sk-proj-", 20, "_-"},
	{"sk-", 32, ""},
	{"SG.", 60, "_-."},
	{"glsa_", 30, "_"},
	{"shpat_", 30, ""},
	{"hooks.slack.com/services/", 20, "/"},
	/* Password hashes, as in /etc/shadow */
	{"$1$", 24, "./$"},
	{"$5$", 40, "./$="},
	{"$6$", 40, "./$="},
	{"$y$", 40, "./$"},
	{"$2a$", 50, "./$"},
	{"$2b$", 50, "./$"},
	{"$2y$", 50, "./$"},
	{"$apr1$", 24, "./$"},
	{"$argon2", 40, "+/$=,"},
};

static const char jwt_start[] = "eyJ";

void token_starts(bool *pairs)
{
	for (size_t i = 0; i < ARRAY_LEN(tokens); i++)
		pairs[pair_index(tokens[i].prefix[0], tokens[i].prefix[1])] = true;
	pairs[pair_index(jwt_start[0], jwt_start[1])] = true;
}

/* Encoded JSON starts the same way, but has no dots. */
static bool find_jwt(struct scan *scan, struct found *found)
{
	*found = measure(scan, 0, (struct ending){ENDS_WITH_TOKEN, "_-."});
	return found->to >= 24 && memchr(scan->text + scan->at + 10, '.', found->to - 10);
}

bool find_token(struct scan *scan, struct found *found)
{
	if (looking_at(scan, 0, jwt_start))
		return find_jwt(scan, found);
	for (size_t i = 0; i < ARRAY_LEN(tokens); i++) {
		const struct token *token = &tokens[i];

		if (!looking_at(scan, 0, token->prefix))
			continue;

		size_t prefix = strlen(token->prefix);

		*found = measure(scan, prefix, (struct ending){ENDS_WITH_TOKEN, token->also});
		found->from = 0;
		if (found->to - prefix >= token->min_rest)
			return true;
	}
	return false;
}

static bool ends_url(const struct scan *scan, int c)
{
	return c <= ' ' || is_one_of(c, "\"<>`") || (scan->command && is_one_of(c, "|("));
}

/* At the colon of scheme://user:password@host. The password may hold / and @ unescaped. */
bool find_url_password(struct scan *scan, struct found *found)
{
	size_t back = 1, at = 1, end = 0;

	while (is_alnum(behind(scan, back)) || is_one_of(behind(scan, back), "._-+%@~$\\{}"))
		back++;
	if (behind(scan, back) != '/' || behind(scan, back + 1) != '/' ||
	    behind(scan, back + 2) != ':')
		return false;
	while (at < 7 && is_digit(peek(scan, at)))
		at++;
	if ((at > 1 && is_one_of(peek(scan, at), "/?,;')")) ||
	    (peek(scan, 1) == '$' && (peek(scan, 2) == '{' || is_upper(peek(scan, 2)))))
		return false; /* a port, or a variable */
	for (; at < MAX_USERINFO && !ends_url(scan, peek(scan, at)); at++) {
		if (peek(scan, at) == '@' && !looking_at(scan, at, "@sha256:"))
			end = at;
		else if (end && is_one_of(peek(scan, at), "/?,'"))
			break;
	}
	*found = (struct found){.from = 1, .to = end};
	return end > 1;
}

static const struct secret_option {
	const char *programs; /* each between spaces */
	const char *option;
	enum {
		ANY_FORM,
		ATTACHED, /* with a space, the next word is something else */
		FIRST,    /* later options belong to the command that it runs */
	} form;
	char after; /* the value is a user, this, and the password */
} options[] = {
	{" mysql mysqldump mysqladmin mysqlcheck mysqlimport mariadb mariadb-dump mariadb-admin 7z "
         "7za ",
         "-p", ATTACHED, 0},
	{" sshpass ", "-p", FIRST, 0},
	{" login mongo mongosh mongodump mongorestore ", "-p", ANY_FORM, 0},
	{" redis-cli valkey-cli ", "-a", ANY_FORM, 0},
	{" ldapsearch ldapmodify ldapadd ldapdelete ldapwhoami ldappasswd ", "-w", ANY_FORM, 0},
	{" ipmitool sqlcmd zip unzip mosquitto_pub mosquitto_sub ", "-P", ANY_FORM, 0},
	{" snmpwalk snmpget ", "-A", ANY_FORM, 0},
	{" snmpwalk snmpget ", "-X", ANY_FORM, 0},
	{" ssh-keygen ", "-N", ANY_FORM, 0},
	{" curl ", "-u", ANY_FORM, ':'},
	{" curl ", "-su", ANY_FORM, ':'},
	{" curl ", "-U", ANY_FORM, ':'},
	{" curl etcdctl ", "--user", ANY_FORM, ':'},
	{" curl ", "--proxy-user", ANY_FORM, ':'},
	{" smbclient rpcclient ", "-U", ANY_FORM, '%'},
};

static bool is_program_char(int c)
{
	return is_alnum(c) || c == '-' || c == '_' || c == '.';
}

/* Whether one of the option's programs is named earlier in the same command. */
static bool follows_program(const struct scan *scan, const struct secret_option *option)
{
	for (size_t back = 1;
	     !is_line_end(behind(scan, back)) && !is_one_of(behind(scan, back), ";|"); back++) {
		char word[24];
		size_t start = sizeof(word) - 2, end = back;

		if (!is_program_char(behind(scan, back)))
			continue;
		memcpy(word + start, " ", 2);
		for (; is_program_char(behind(scan, back)); back++)
			if (start > 1)
				word[--start] = (char)behind(scan, back);
		word[--start] = ' ';
		/* /bin/login -p is not `docker login -p`, nor is `-u mysql` a program. */
		if (strstr(option->programs, word + start) && is_blank(behind(scan, end - 1)) &&
		    !(behind(scan, back) == '/' && strcmp(word + start, " login ") == 0))
			return true;
		if (option->form == FIRST)
			break;
		back--;
	}
	return false;
}

static bool find_option_value(struct scan *scan, const struct secret_option *option,
                              struct found *found)
{
	size_t at = strlen(option->option);
	bool spaced = is_blank(peek(scan, at));

	if (spaced && option->form == ATTACHED)
		return false;
	if (spaced || (option->option[1] == '-' && peek(scan, at) == '='))
		at++;
	if ((spaced && peek(scan, at) == '-') || !find_value(scan, at, "", found))
		return false;
	if (!option->after)
		return true;
	while (found->from < found->to && peek(scan, found->from++) != option->after)
		continue;
	return found->from < found->to && peek(scan, found->from) != '$';
}

/* At the dash that starts a word. */
bool find_option(struct scan *scan, struct found *found)
{
	for (size_t i = 0; i < ARRAY_LEN(options); i++)
		if (looking_at(scan, 0, options[i].option) && follows_program(scan, &options[i]))
			return find_option_value(scan, &options[i], found);
	return false;
}
