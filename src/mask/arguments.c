/* Secrets known by their place in a command or a directive, whether it is typed or printed. */
#include <pthread.h>

#include "mask/scan.h"

enum {
	MAX_ARGUMENTS = 64,
	MAX_ARGUMENT_BYTES = 2048,
	LOGIN_LINES = 8,
	/* Bounds how often the same words are read as another program's arguments. */
	MAX_NESTED_PROGRAMS = 6,
	LAST = -1,
	EVERY = -2,
};

#define MYSQL \
	"mysql mysqldump mysqladmin mysqlcheck mysqlimport mysqlshow mysqlpump mysqlbinlog " \
	"mysqlsh mariadb mariadb-dump mariadb-admin"
#define REDIS "redis-cli valkey-cli keydb-cli redis-benchmark"
#define SNMP "snmpwalk snmpget snmpset snmpbulkwalk snmpgetnext snmptable snmptrap"
#define LDAP "ldapsearch ldapmodify ldapadd ldapdelete ldapwhoami ldappasswd"

static const struct rule {
	const char *programs;
	const char *after; /* optional: one of these words must come first */
	/* The secret is the value of one of these options, as they are spelt, ... */
	const char *options;
	/* ... or else the operand with this number, counting from 1 after that word. */
	int operand;
	char separator; /* the secret is the part after this */
	bool attached;  /* with a space, the next word is something else */
	bool leading;   /* later options belong to the command that it runs */
} rules[] = {
	{MYSQL " 7z 7za rar unrar", .options = "-p", .attached = true},
	{"mysqladmin mariadb-admin", "password", .operand = 1},
	{"sshpass", .options = "-p", .leading = true},
	{"docker podman buildah skopeo nerdctl helm oras az oc cf argocd", "login",
         .options = "-p"},
	{"skopeo podman buildah", .options = "--creds --src-creds --dest-creds", .separator = ':'},
	{"mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh cypher-shell "
         "rabbitmqadmin useradd usermod",
         .options = "-p"},
	{REDIS, .options = "-a"},
	{REDIS, "auth", .operand = LAST},
	{REDIS " acl", "setuser", .operand = EVERY, .separator = '>'},
	{"user", "on", .operand = EVERY, .separator = '>'},
	{"sentinel", "auth-pass", .operand = 2},
	{LDAP, .options = "-w"},
	{"ldappasswd slappasswd", .options = "-s"},
	{"ipmitool sqlcmd bcp tsql zip unzip mosquitto_pub mosquitto_sub", .options = "-P"},
	{SNMP, .options = "-c -A -X"},
	{"snmp-server", "community", .operand = 1},
	{"com2sec", .operand = LAST},
	{"createuser", "md5 sha sha-256 sha-512", .operand = 1},
	{"createuser", "des aes aes128 aes256", .operand = 1},
	{"stats", "auth", .operand = 1, .separator = ':'},
	{"ssh-keygen", .options = "-N -P"},
	{"openssl", "enc aes-256-cbc aes-128-cbc", .options = "-k -K"},
	{"openssl", "passwd", .operand = LAST},
	{"curl", .options = "-u -su -sSu -sku -ku -U --user --proxy-user", .separator = ':'},
	{"curl", .options = "-b --cookie", .separator = '='},
	{"etcdctl", .options = "--user", .separator = ':'},
	{"http https xh", .options = "-a --auth", .separator = ':'},
	{"lftp", .options = "-u", .separator = ','},
	{"smbclient rpcclient net", .options = "-U", .separator = '%'},
	{"sqlplus expdp impdp rman sqlldr", .operand = EVERY, .separator = '/'},
	{"htpasswd", "-b -bc -cb -nb -bn -bnb -nbb -bb -bbc -cbb -bbn -bcb -bm -bs",
         .operand = LAST},
	{"mosquitto_passwd", "-b", .operand = 3},
	{"wpa_passphrase", .operand = 2},
	{"rabbitmqctl", "add_user change_password authenticate_user", .operand = 2},
	{"grafana-cli grafana", "reset-admin-password", .operand = 1},
	{"mc", "set add", .operand = 4},
	{"vault bao", "login unseal", .operand = 1},
	{"vault bao", "put patch", .operand = EVERY, .separator = '='},
	{"kubectl oc", "secret", .options = "--from-literal", .separator = '='},
	{"az", "secret", .options = "--value"},
	{"aws", "put-parameter", .options = "--value"},
	{"gh", "secret", .options = "-b --body"},
	{"fly flyctl", "secrets", .operand = EVERY, .separator = '='},
	{"nmcli", "password wifi-sec.psk 802-11-wireless-security.psk", .operand = 1},
};

struct argument {
	size_t at;
	struct slice text; /* without the quotes around it */
};

struct arguments {
	struct argument items[MAX_ARGUMENTS];
	size_t len;
	size_t own; /* how many come before the first pipe or redirection */
};

static struct lexicon programs;

enum {
	HAS_RULE = 1,
	PRINTS = 2,
	READS_SECRET = 4,
};

static void fill_programs(void)
{
	for (size_t i = 0; i < ARRAY_LEN(rules); i++)
		lexicon_add(&programs, rules[i].programs, HAS_RULE);
	lexicon_add(&programs, "echo printf yes", PRINTS);
	lexicon_add(&programs, "chpasswd passwd smbpasswd kinit cryptsetup vncpasswd",
	            READS_SECRET);
}

/* A command line has a newline in place of each operator. */
static int typed(struct scan *scan, size_t at)
{
	int c = peek(scan, at);

	return scan->command && c == '\n' ? scan->typed[scan->at + at] : c;
}

/* Arguments are parted by blanks, by NULs, or as in a JSON array. */
static size_t skip_gap(struct scan *scan, size_t at)
{
	while (at < MAX_ARGUMENT_BYTES) {
		int c = peek(scan, at), previous = at ? peek(scan, at - 1) : '\0';

		if (is_blank(c) || c == '\0')
			at++;
		else if (c == ',' && is_quote(previous))
			at += !scan->command && peek(scan, at + 1) == '\n' ? 2 : 1;
		else if (looking_at(scan, at, "\\\n"))
			at += 2;
		else
			break;
	}
	return at;
}

static size_t argument_end(struct scan *scan, size_t at)
{
	for (int quote = 0; at < MAX_ARGUMENT_BYTES; at++) {
		int c = peek(scan, at);

		if (is_line_end(c) ||
		    (!quote && (is_blank(c) || (scan->command && is_one_of(c, "<>")))))
			break;
		if (c == '\\' && !is_line_end(peek(scan, at + 1))) {
			at++;
		} else if (c == quote) {
			quote = 0;
			if (is_one_of(peek(scan, at + 1), ",]"))
				return at + 1;
		} else if (!quote && is_quote(c)) {
			quote = c;
		}
	}
	return at;
}

static void split_arguments(struct scan *scan, size_t at, struct arguments *arguments)
{
	arguments->len = 0;
	arguments->own = MAX_ARGUMENTS;
	while (arguments->len < MAX_ARGUMENTS && (at = skip_gap(scan, at)) < MAX_ARGUMENT_BYTES) {
		int c = typed(scan, at);
		/* Redis's ACLs put > before a password. */
		bool is_operator = is_one_of(c, "|<") ||
		                   (c == '>' && (scan->command || !is_alnum(peek(scan, at + 1))));
		size_t end = is_operator ? skip_ahead(scan, at + 1, "<>") : argument_end(scan, at);

		if (end == at || is_one_of(c, ";&]") || (c == '|' && typed(scan, end) == '|'))
			break;

		struct slice text = c == '|' ? slice_of("|") : slice_ahead(scan, at, end);

		if (is_operator && arguments->own == MAX_ARGUMENTS)
			arguments->own = arguments->len;
		arguments->items[arguments->len++] = (struct argument){at, slice_trim(text, "\"'")};
		if (slice_last(text) == ';')
			break;
		at = end;
	}
	if (arguments->own > arguments->len)
		arguments->own = arguments->len;
}

/* Finds the value at at or, with a separator, its part after that. */
static bool find_part(struct scan *scan, size_t at, char separator, struct found *found)
{
	if (!find_value(scan, at, "", found))
		return false;
	if (!separator)
		return true;

	struct slice value = slice_ahead(scan, found->from, found->to);
	const char *part = memchr(value.text, separator, value.len);

	if (!part || (separator == '>' && part != value.text))
		return false;
	found->from += (size_t)(part - value.text) + 1;
	if (found->ending.kind != ENDS_WITH_QUOTE)
		return find_value(scan, found->from, separator == '/' ? "@" : "", found);
	return !is_placeholder(slice_ahead(scan, found->from, found->to));
}

static void mark_found(struct scan *scan, struct found found)
{
	/* A key can be longer than what is judged. */
	for (int i = 0; found.goes_on && i < MAX_ARGUMENTS; i++) {
		mark(scan, found.from, found.to);
		found = measure(scan, found.to, found.ending);
	}
	mark(scan, found.from, found.to);
}

/* Where the option's value starts, or 0 if the argument is none of the rule's options. */
static size_t option_value(struct scan *scan, const struct rule *rule,
                           const struct arguments *arguments, size_t i)
{
	const struct argument *argument = &arguments->items[i];
	size_t at = argument->at + is_quote(peek(scan, argument->at));

	for (struct slice list = slice_of(rule->options), option; list.len;
	     list = slice_from(list, option.len + 1)) {
		option = slice_before(list, " ");
		if (argument->text.len < option.len ||
		    memcmp(argument->text.text, option.text, option.len) != 0)
			continue;
		if (argument->text.len == option.len) {
			bool has_next = !rule->attached && i + 1 < arguments->own &&
			                !slice_starts_with(arguments->items[i + 1].text, "-");

			return has_next ? arguments->items[i + 1].at : 0;
		}
		if (option.text[1] != '-')
			return at + option.len;
		if (argument->text.text[option.len] == '=')
			return at + option.len + 1;
	}
	return 0;
}

static void mark_options(struct scan *scan, const struct rule *rule,
                         const struct arguments *arguments, size_t first)
{
	struct found found;

	for (size_t i = first; i < arguments->own; i++) {
		bool is_option = slice_starts_with(arguments->items[i].text, "-");
		size_t at = is_option ? option_value(scan, rule, arguments, i) : 0;

		if (!is_option && rule->leading)
			return;
		if (!at || !find_part(scan, at, rule->separator, &found))
			continue;

		struct slice value = slice_ahead(scan, found.from, found.to);

		/* As in: docker run --name mysql -p3306:3306 */
		if (slice_has_any(value, ":") && slice_has_only(value, ":." DIGITS))
			continue;
		if (scan->command || !(is_prose_word(value) || is_location(value)))
			mark_found(scan, found);
	}
}

static void mark_operands(struct scan *scan, const struct rule *rule,
                          const struct arguments *arguments, size_t first)
{
	struct found found;
	int number = 0;

	for (size_t i = first; i < arguments->own; i++) {
		const struct argument *argument = &arguments->items[i];
		bool is_last = i + 1 == arguments->own;

		if (slice_starts_with(argument->text, "-"))
			continue;
		number++;
		if (rule->operand != EVERY &&
		    (rule->operand == LAST ? !is_last : number != rule->operand))
			continue;
		if (!find_part(scan, argument->at, rule->separator, &found))
			continue;

		struct slice value = slice_ahead(scan, found.from, found.to);

		if (is_location(value) || is_location(argument->text) || value.text[0] == '@' ||
		    (!rule->separator && slice_has_any(slice_trim(value, "="), "=")))
			continue;
		/* A log or a manual may name the same words in a sentence. */
		if (scan->command || rule->separator || is_mixed(value) ||
		    (!is_prose_word(value) && name_strength(value) != SECRET &&
		     arguments->own - i <= 3 && (is_last || !is_prose_word(argument[1].text))))
			mark_found(scan, found);
	}
}

static void apply_rule(struct scan *scan, const struct rule *rule,
                       const struct arguments *arguments)
{
	size_t first = 0;

	if (rule->after) {
		while (first < arguments->own &&
		       !is_among(arguments->items[first].text, rule->after))
			first++;
		first++;
	}
	if (rule->options)
		mark_options(scan, rule, arguments, first);
	else
		mark_operands(scan, rule, arguments, first);
}

/* What the rest of the line does with what echo prints, as a source: it may be a password. */
static unsigned use_of_input(const struct arguments *arguments)
{
	bool after_sudo = false;

	for (size_t i = arguments->own + 1; i < arguments->len; i++) {
		struct slice word = arguments->items[i].text,
			     previous = arguments->items[i - 1].text;
		struct slice program = slice_trim(slice_after(word, "/"), ";)\"'");

		if (is_among(previous, "> >> tee -a"))
			return source_of_path(word) & (SOURCE_LINES | SOURCE_LOGINS);
		if (slice_is(program, "chpasswd"))
			return SOURCE_LOGINS;
		if ((lexicon_find(&programs, program) & READS_SECRET) && word.text[0] != '/')
			return SOURCE_LINES;
		if (is_among(word, "--password-stdin --with-token --passphrase-fd --stdin "
		                   "--data-file=-") ||
		    (slice_is(previous, "secret") && is_among(word, "create set put generic")) ||
		    (after_sudo && slice_starts_with(word, "-") && word.len <= 4 &&
		     slice_has_any(word, "S")))
			return SOURCE_LINES;
		after_sudo = slice_is(word, "sudo") || (after_sudo && slice_starts_with(word, "-"));
	}
	return 0;
}

static void mark_input(struct scan *scan, const struct argument *argument, unsigned use)
{
	struct found found;

	if (slice_starts_with(argument->text, "-") || slice_starts_with(argument->text, "%s"))
		return;
	if (find_part(scan, argument->at, use == SOURCE_LOGINS ? ':' : '\0', &found))
		mark_found(scan, found);
}

static void mark_printed(struct scan *scan, const struct arguments *arguments)
{
	unsigned use = use_of_input(arguments);

	if (!use)
		return;
	/* printf '%s:%s' user password */
	if (arguments->own == 3 && slice_starts_with(arguments->items[0].text, "%s:%s")) {
		mark_input(scan, &arguments->items[2], SOURCE_LINES);
		return;
	}
	for (size_t i = 0; i < arguments->own; i++)
		mark_input(scan, &arguments->items[i], use);
}

static void mark_here_text(struct scan *scan, struct slice program,
                           const struct arguments *arguments)
{
	bool takes_logins = slice_is(program, "chpasswd");

	for (size_t i = arguments->own; i + 1 < arguments->len; i++) {
		if (slice_is(arguments->items[i].text, "<<<"))
			mark_input(scan, &arguments->items[i + 1],
			           takes_logins ? SOURCE_LOGINS : SOURCE_LINES);
		else if (takes_logins && slice_is(arguments->items[i].text, "<<"))
			scan->context->login_lines = LOGIN_LINES;
	}
}

void mark_arguments(struct scan *scan, struct slice word)
{
	static pthread_once_t filled = PTHREAD_ONCE_INIT;
	struct arguments arguments;

	pthread_once(&filled, fill_programs);

	unsigned classes = lexicon_find(&programs, word);

	if (!classes)
		return;
	/* cloud-init lists them below this key. */
	if (peek(scan, 0) == ':' && slice_is(word, "chpasswd"))
		scan->context->login_lines = LOGIN_LINES;
	if (peek(scan, 0) == ':' || (is_quote(peek(scan, 0)) && peek(scan, 1) != ','))
		return;

	struct context *context = scan->context;
	uint64_t place = scan->offset + scan->at;
	bool is_nested = place < context->arguments_end;

	context->nested_programs = is_nested ? context->nested_programs + 1 : 0;
	if (context->nested_programs > MAX_NESTED_PROGRAMS)
		return;
	split_arguments(scan, is_quote(peek(scan, 0)), &arguments);
	if (scan->starved || !arguments.len)
		return;
	if (!is_nested)
		context->arguments_end = place + arguments.items[arguments.len - 1].at;
	if (classes & PRINTS)
		mark_printed(scan, &arguments);
	if ((classes & READS_SECRET) ||
	    (arguments.len > 1 && slice_is(arguments.items[0].text, "secret")) ||
	    slice_is(arguments.items[0].text, "login"))
		mark_here_text(scan, word, &arguments);
	for (size_t i = 0; (classes & HAS_RULE) && i < ARRAY_LEN(rules); i++)
		if (is_among(word, rules[i].programs))
			apply_rule(scan, &rules[i], &arguments);
}
