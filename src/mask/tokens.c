/* Secrets known by their own shape, or by their place in a URL, a DSN or a .pgpass line. */
#include "mask/scan.h"

enum {
	MYSQL_HASH_BYTES = 41,
	MAX_USERINFO = 512,
	MAX_DSN_PASSWORD = 96,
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
	{"dor_v1_", 32, ""},
	{"hvr.", 20, "_-"},
	{"1//0", 30, "_-"},
	{"LTAI", 16, ""},
	{"AQVN", 30, "_-"},
	{"fo1_", 30, "_-"},
	{"fm2_", 30, "+/=_-"},
	{"SWMTKN-1-", 30, "-"},
	{"SWMKEY-1-", 30, "+/"},
	{"K10", 64, ":"},
	{"sha256~", 40, "_-"},
	{"atlasv1.", 40, "_-"},
	{"pul-", 40, ""},
	{"dp.pt.", 30, ""},
	{"dp.st.", 30, "._-"},
	{"ops_eyJ", 30, "+/=_-"},
	{"sbp_", 36, ""},
	{"sb_secret_", 20, "_-"},
	{"pscale_tkn_", 20, "_-."},
	{"pscale_pw_", 20, "_-."},
	{"AVNS_", 14, "_-"},
	{"nfp_", 30, ""},
	{"HRKU-", 30, "_-"},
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
	{"gloas-", 16, "_-"},
	{"glagent-", 16, "_-"},
	{"glsoat-", 16, "_-"},
	{"glft-", 16, "_-"},
	{"GR1348941", 16, "_-"},
	{"ATCTT3", 20, "_-="},
	{"AKCp", 50, ""},
	{"cmVmdGtu", 40, "="},
	{"rubygems_", 40, ""},
	{"dckr_oat_", 20, "_-"},
	{"CCIPAT_", 30, "_"},
	{"bkua_", 30, ""},
	{"sqp_", 36, ""},
	{"squ_", 36, ""},
	{"sqa_", 36, ""},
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
	{"hooks.slack.com/workflows/", 20, "/"},
	{"discord.com/api/webhooks/", 20, "/_-"},
	{"discordapp.com/api/webhooks/", 20, "/_-"},
	{"webhook.office.com/webhookb2/", 20, "/@-"},
	{"api.telegram.org/bot", 30, ":_-"},
	{"hooks/", 24, ""},
	{"xoxe-", 10, "-"},
	{"xoxc-", 10, "-"},
	{"xoxd-", 10, "-%"},
	{"rk_test_", 16, ""},
	{"sk-svcacct-", 20, "_-"},
	{"sk-admin-", 20, "_-"},
	{"sk-or-v1-", 20, ""},
	{"gsk_", 40, ""},
	{"xai-", 40, ""},
	{"pplx-", 40, ""},
	{"r8_", 30, ""},
	{"glc_", 30, "+/="},
	{"shpss_", 30, ""},
	{"shpca_", 30, ""},
	{"sq0atp-", 20, "_-"},
	{"sq0csp-", 20, "_-"},
	{"sntrys_", 30, "+/=_"},
	{"sntryu_", 30, ""},
	{"NRAK-", 20, ""},
	{"PMAK-", 40, "-"},
	{"lin_api_", 30, ""},
	{"ntn_", 36, ""},
	{"figd_", 30, "_-"},
	{"xkeysib-", 40, "-"},
	{"key-", 32, ""},
	{"dt0c01.", 40, "."},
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
	{"$7$", 40, "./$"},
	{"$gy$", 40, "./$"},
	{"$P$", 30, "./"},
	{"$S$", 50, "./"},
	{"$pbkdf2", 40, "./$+=-"},
	{"pbkdf2_sha256$", 30, "+/$="},
	{"grub.pbkdf2.", 40, "."},
	{"SCRAM-SHA-256$", 30, "+/$=:"},
	{"md5", 32, ""},
	{"{SHA}", 20, "+/="},
	{"{SSHA}", 20, "+/="},
	{"{SSHA512}", 20, "+/="},
};

static const char jwt_start[] = "eyJ";

_Static_assert(ARRAY_LEN(tokens) < UINT8_MAX, "a token's number must fit in a byte");

/* By their first two bytes, the tokens in the table's order. Numbers count from 1; 0 ends a list.
 */
static uint8_t first_token[SECRET_BUCKETS], next_token[ARRAY_LEN(tokens)];

void token_starts(bool *pairs)
{
	for (size_t i = ARRAY_LEN(tokens); i-- > 0;) {
		size_t pair = pair_index(tokens[i].prefix[0], tokens[i].prefix[1]);

		next_token[i] = first_token[pair];
		first_token[pair] = (uint8_t)(i + 1);
		pairs[pair] = true;
	}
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
	for (size_t i = first_token[pair_index(peek(scan, 0), peek(scan, 1))]; i;
	     i = next_token[i - 1]) {
		const struct token *token = &tokens[i - 1];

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

/* At the ~ of a Microsoft Entra client secret. Its few characters before that stay. */
bool find_entra_secret(struct scan *scan, struct found *found)
{
	if (behind(scan, 1) != 'Q' || !is_digit(behind(scan, 2)))
		return false;
	*found = measure(scan, 1, (struct ending){ENDS_WITH_TOKEN, "_-.~"});
	return found->to > 30;
}

/* At the star of a MySQL password hash. */
bool find_mysql_hash(struct scan *scan, struct found *found)
{
	if (is_alnum(behind(scan, 1)) || behind(scan, 1) == '*')
		return false;
	*found = (struct found){.to = skip_ahead(scan, 1, "0123456789ABCDEF")};
	return found->to == MYSQL_HASH_BYTES && !is_alnum(peek(scan, found->to));
}

/* At the colon of Postfix's `[relay]:587 user:password`. */
bool find_relay_password(struct scan *scan, struct found *found)
{
	size_t back = 1;

	while (is_name_char(behind(scan, back)) || behind(scan, back) == '@')
		back++;
	if (back == 1 || !is_blank(behind(scan, back)))
		return false;
	back = skip_back(scan, skip_back(scan, back, " \t"), ":" DIGITS);

	struct slice host = name_behind(scan, back + 1);

	if (behind(scan, back) != ']' || behind(scan, back + host.len + 1) != '[' ||
	    !is_line_end(behind(scan, back + host.len + 2)) || !slice_has_any(host, ".") ||
	    !slice_has(host, is_lower) || is_digit(host.text[0]))
		return false;
	return find_value(scan, 1, "", found) && is_line_end(peek(scan, found->to)) &&
	       !is_number(slice_ahead(scan, found->from, found->to)) && peek(scan, 1) != '/';
}

/* At the colon of login=user:password. */
bool find_login(struct scan *scan, struct found *found)
{
	struct slice user = name_behind(scan, 1);

	if (!user.len || !is_one_of(behind(scan, user.len + 1), "= ") ||
	    !is_among(name_behind(scan, user.len + 2), "login user userpass userpwd allow") ||
	    !find_value(scan, 1, "", found))
		return false;

	struct slice value = slice_ahead(scan, found->from, found->to);

	return is_mixed(value) && !slice_has_any(value, ":/.") && !is_resource_name(value);
}

static bool ends_url(const struct scan *scan, int c)
{
	return c <= ' ' || is_one_of(c, "\"`") || (scan->command && is_one_of(c, "|(<>"));
}

static bool is_host(struct slice text)
{
	return !slice_has_any(text, "!#^*(){}|~+=@");
}

/* Angle brackets are markup around a URL, unless they fell there by chance. */
static bool is_password_in_url(struct slice text)
{
	return !is_placeholder(text) && (!slice_has_any(text, "<>") || is_generated(text));
}

/* After scheme://, or after the comma between two servers that each have a login. */
static bool starts_authority(const struct scan *scan, size_t back)
{
	/* JSON may escape the slashes. */
	if (behind(scan, back) == '/' && behind(scan, back + 1) == '\\')
		return slice_ends_with(line_behind(scan, back), ":\\/\\/");
	if (behind(scan, back) != ',')
		return behind(scan, back) == '/' && behind(scan, back + 1) == '/' &&
		       behind(scan, back + 2) == ':';

	struct slice url = slice_after(line_behind(scan, back), " \"'");

	return slice_contains(url, "://") && slice_has_any(slice_after(url, "/"), "@");
}

/* At the colon of scheme://token@host. */
static bool find_url_token(struct scan *scan, struct found *found)
{
	struct slice user = name_ahead(scan, 3);

	*found = (struct found){.from = 3, .to = 3 + user.len};
	return peek(scan, found->to) == '@' && is_random(user);
}

/* At the last colon of jdbc:oracle:thin:user/password@host. */
static bool find_oracle_password(struct scan *scan, struct found *found)
{
	size_t slash = 1 + name_ahead(scan, 1).len;

	return peek(scan, slash) == '/' && find_value(scan, slash + 1, "@", found);
}

/* Whether an @ further on ends the login, and is no part of a path, a query or the next URL. */
static bool login_goes_on(struct scan *scan, size_t at)
{
	size_t from = at;

	for (; at < MAX_USERINFO && !ends_url(scan, peek(scan, at)); at++) {
		if (is_one_of(peek(scan, at), "=,;:'<>"))
			return false;
		if (peek(scan, at) == '@')
			return is_alnum(peek(scan, at + 1)) && !looking_at(scan, at, "@sha256:") &&
			       !slice_ends_with(slice_ahead(scan, from, at), ".git");
	}
	return false;
}

/* Only the web's URLs have paths with an @ in them. */
static bool is_web_url(const struct scan *scan)
{
	struct slice url = slice_after(line_behind(scan, 1), " \"'=");

	return slice_contains(url, "http") || slice_contains(url, "docker:") ||
	       slice_contains(url, "oci:") || slice_contains(url, "ssh:");
}

/* Whether the text between the @ at end and the sign at at is the host, not more password. */
static bool reached_host(struct scan *scan, size_t end, size_t at)
{
	struct slice host = slice_ahead(scan, end + 1, at);

	if (!is_one_of(peek(scan, at), "/?,'<>") || !is_host(host))
		return false;
	if (!login_goes_on(scan, at))
		return true;
	return is_web_url(scan) && (slice_has_any(host, ".:") || slice_is(host, "localhost"));
}

/* At the colon of scheme://user:password@host. The password may hold / and @ unescaped. */
bool find_url_password(struct scan *scan, struct found *found)
{
	size_t back = 1, at = 1, end = 0;

	if (is_letter(behind(scan, 1)) && looking_at(scan, 0, "://"))
		return find_url_token(scan, found);
	if (behind(scan, 5) == ':' && slice_ends_with(line_behind(scan, 1), "oracle:thin"))
		return find_oracle_password(scan, found);
	while (is_alnum(behind(scan, back)) || is_one_of(behind(scan, back), "._-+%@~$\\{}"))
		back++;
	if (!starts_authority(scan, back))
		return false;
	while (at < 7 && is_digit(peek(scan, at)))
		at++;
	if (looking_at(scan, 1, "${") || looking_at(scan, 1, "$("))
		return false;
	if (at > 1 && is_one_of(peek(scan, at), "/?,;')") &&
	    (!login_goes_on(scan, at) || is_web_url(scan)))
		return false; /* a port */
	for (; at < MAX_USERINFO && !ends_url(scan, peek(scan, at)); at++) {
		if (peek(scan, at) == '@' && !looking_at(scan, at, "@sha256:"))
			end = at;
		else if (end && reached_host(scan, end, at))
			break;
	}
	*found = (struct found){.from = 1, .to = end};
	return end > 1 && is_password_in_url(slice_ahead(scan, 1, end));
}

/* At the colon of user:password@tcp(host)/db, or of user:password@host:5432. */
bool find_dsn_password(struct scan *scan, struct found *found)
{
	size_t end = 0;

	if (!is_alnum(behind(scan, 1)) || looking_at(scan, 1, "//"))
		return false;
	for (size_t at = 1; at < MAX_DSN_PASSWORD && !ends_url(scan, peek(scan, at)); at++)
		if (peek(scan, at) == '@')
			end = at;
	if (end < 2)
		return false;
	*found = (struct found){.from = 1, .to = end};

	struct slice user = name_behind(scan, 1), password = slice_ahead(scan, 1, end);
	struct slice host = name_ahead(scan, end + 1);
	int before = behind(scan, user.len + 1), after = peek(scan, end + 1 + host.len);

	/* What grep puts before a line is no user. */
	if (!is_password_in_url(password) || before == '/' || is_digit(user.text[0]) ||
	    slice_has_any(user, ".") ||
	    (slice_has_any(password, "=") && slice_has_any(password, ":") &&
	     !is_generated(password)))
		return false;
	if (after == '(')
		return !host.len || is_among(host, "tcp tcp4 tcp6 unix cloudsql");
	if (!host.len)
		return after == '/' && password.text[0] != '/';
	if (is_among(user, "mailto sip sips npm docker jdbc") || is_among(host, "sha256 sha512") ||
	    before == ':' || slice_has_any(password, ":/"))
		return false;
	return is_mixed(password) &&
	       (after == '/' || (after == ':' && is_digit(peek(scan, end + host.len + 2))));
}

static bool is_postgres_port(struct slice port)
{
	if (slice_is(port, "*"))
		return true;
	return is_number(port) &&
	       ((port.len == 4 && is_one_of(port.text[0], "56")) || port.len == 5);
}

/* At the last colon of host:port:database:user:password. */
bool find_pgpass(struct scan *scan, struct found *found)
{
	struct slice fields[4]; /* from the user back to the host */
	size_t back = 1;

	if (!is_name_char(behind(scan, 1)) && behind(scan, 1) != '*')
		return false;
	for (size_t i = 0; i < ARRAY_LEN(fields); i++) {
		size_t end = back;

		while (is_name_char(behind(scan, back)) || is_one_of(behind(scan, back), "*@/"))
			back++;
		if (back == end || (i < 3 && behind(scan, back) != ':'))
			return false;
		fields[i] =
			(struct slice){(const char *)scan->text + scan->at - back + 1, back - end};
		back++;
	}
	/* Unlike an IPv6 address, or a place in a file. */
	if (!is_postgres_port(fields[2]) || is_digit(fields[1].text[0]) ||
	    is_digit(fields[0].text[0]) || is_code_path(fields[3]) ||
	    (!slice_is(fields[2], "5432") && slice_has_only(fields[0], HEX_DIGITS) &&
	     slice_has_only(fields[1], HEX_DIGITS)) ||
	    peek(scan, 1) <= ' ')
		return false;

	bool whole_line = !scan->command && is_line_prefix(line_behind(scan, back - 1));

	*found =
		measure(scan, 1, (struct ending){whole_line ? ENDS_WITH_LINE : ENDS_WITH_WORD, ""});

	struct slice password = slice_ahead(scan, 1, found->to);

	return !is_placeholder(password) && !is_state_word(password);
}
