/* Commands and files that are known to print secrets, which then need no name or shape. */
#include <fnmatch.h>
#include <stdlib.h>

#include "mask/scan.h"
#include "protocol/directory.h"

enum {
	MAX_COMMAND_WORDS = 64,
	/* Beside those of enum source. The command prints nothing of its own. */
	SILENT = 1 << 16,
	/* Lines that were picked by a secret's name, which they still have. */
	NAMED = 1 << 17,
	/* Lines of an environment, or of a configuration file, that still have their names. */
	ENVIRONMENT = 1 << 18,
	CONFIGURATION = 1 << 19,
};

#define SECRET_SOURCES \
	(SOURCE_LINES | SOURCE_FIELDS | SOURCE_PGPASS | SOURCE_LOGINS | SOURCE_PPP | \
	 SOURCE_USERLIST)

/* A command matches if it has a word like each of the patterns, in their order. */
static const struct {
	const char *program, *patterns;
	enum source source;
} printers[] = {
	{"az", "keyvault secret show", SOURCE_FIELDS},
	{"az", "keyvault secret set", SOURCE_FIELDS},
	{"az", "keys list", SOURCE_FIELDS},
	{"az", "keys renew", SOURCE_FIELDS},
	{"az", "list-keys", SOURCE_FIELDS},
	{"az", "admin-key show", SOURCE_FIELDS},
	{"az", "credential show", SOURCE_FIELDS},
	{"az", "credential reset", SOURCE_FIELDS},
	{"az", "get-access-token", SOURCE_FIELDS},
	{"az", "generate-sas", SOURCE_FIELDS},
	{"aws", "get-secret-value", SOURCE_FIELDS},
	{"aws", "batch-get-secret-value", SOURCE_FIELDS},
	{"aws", "get-random-password", SOURCE_FIELDS},
	{"aws", "get-parameter* --with-decryption", SOURCE_FIELDS},
	{"aws", "get-login-password", SOURCE_LINES},
	{"aws", "get-authorization-token", SOURCE_FIELDS},
	{"aws", "generate-db-auth-token", SOURCE_LINES},
	{"aws", "get-session-token", SOURCE_FIELDS},
	{"aws", "sts assume-role* text", SOURCE_FIELDS},
	{"aws", "kms decrypt", SOURCE_FIELDS},
	{"aws", "kms generate-data-key", SOURCE_FIELDS},
	{"aws", "configure get *secret*", SOURCE_LINES},
	{"aws", "configure get *token", SOURCE_LINES},
	{"gcloud", "print-*-token", SOURCE_LINES},
	{"gcloud", "secrets versions access", SOURCE_LINES},
	{"gcloud", "get-key-string", SOURCE_FIELDS},
	{"scw", "secret version access*", SOURCE_FIELDS},
	{"databricks", "get-secret", SOURCE_FIELDS},
	{"vault bao", "get -field*", SOURCE_LINES},
	{"vault bao", "kv get", SOURCE_FIELDS},
	{"vault bao", "read secret/*", SOURCE_FIELDS},
	{"vault bao", "read kv*", SOURCE_FIELDS},
	{"vault bao", "read */creds/*", SOURCE_FIELDS},
	{"vault bao", "read -field*", SOURCE_LINES},
	{"vault bao", "unwrap", SOURCE_FIELDS},
	{"vault bao", "print token", SOURCE_LINES},
	{"kubectl oc", "create token", SOURCE_LINES},
	{"kubeadm", "token create", SOURCE_LINES},
	{"oc", "whoami -t", SOURCE_LINES},
	{"gh glab", "auth token", SOURCE_LINES},
	{"heroku", "auth:token", SOURCE_LINES},
	{"docker", "join-token -q", SOURCE_LINES},
	{"op", "read", SOURCE_LINES},
	{"bw", "get password", SOURCE_LINES},
	{"pass gopass", "show", SOURCE_LINES},
	{"secret-tool", "lookup", SOURCE_LINES},
	{"security", "find-*-password -w", SOURCE_LINES},
	{"systemd-creds", "decrypt", SOURCE_LINES},
	{"systemd-creds", "cat", SOURCE_LINES},
	{"sops", "-d", SOURCE_FIELDS},
	{"sops", "*decrypt", SOURCE_FIELDS},
	{"ansible-vault", "view", SOURCE_FIELDS},
	{"doppler", "secrets get", SOURCE_FIELDS},
	{"wg", "genkey", SOURCE_LINES},
	{"wg", "genpsk", SOURCE_LINES},
	{"wg", "show private-key", SOURCE_LINES},
	{"wg", "show preshared-keys", SOURCE_LINES},
	{"ceph", "auth *-key", SOURCE_LINES},
	{"getent", "*shadow", SOURCE_LOGINS},
};

struct command {
	struct slice text;
	struct slice words[MAX_COMMAND_WORDS];
	size_t len;
	bool in_secret_directory; /* after a cd */
	struct slice directory;   /* where the last cd led, if any did */
};

static bool is_secret_directory(struct slice path)
{
	return slice_contains(path, "/run/secrets") || slice_contains(path, "/run/credentials") ||
	       slice_contains(path, "/vault/secrets") || slice_contains(path, "/secrets-store") ||
	       slice_contains(path, "credentials_directory") ||
	       slice_starts_with(path, "/etc/secrets") || slice_starts_with(path, "/etc/credstore");
}

unsigned source_of_path(struct slice path)
{
	struct slice name = slice_after(path, "/"), stem = slice_trim(name, ".");
	struct slice extension = slice_has_any(stem, ".") ? slice_after(stem, ".") : slice_of("");

	if (is_code_path(name))
		return SOURCE_CODE;
	if (is_among(name, "chap-secrets pap-secrets"))
		return SOURCE_PPP;
	if (slice_starts_with(name, "userlist"))
		return SOURCE_USERLIST;
	if (slice_contains(name, "pgpass"))
		return SOURCE_PGPASS;
	if (is_among(stem, "shadow shadow- gshadow gshadow- passwd-s3fs rsyncd.secrets") ||
	    slice_contains(name, "htpasswd") || slice_contains(name, "htdigest"))
		return SOURCE_LOGINS;
	if (is_among(extension, "crt pub cer md rst log service") || slice_is(name, "namespace"))
		return 0;
	if (slice_contains(path, "openvpn/") &&
	    is_among(slice_before(stem, "."), "auth login creds credentials"))
		return SOURCE_LINES;
	if (is_secret_directory(path))
		return is_among(extension, "env json yaml yml toml ini conf properties")
		               ? SOURCE_FIELDS
		               : SOURCE_LINES;
	if (is_among(stem, "passwd passwd- opasswd") || slice_contains(path, "pam") ||
	    slice_starts_with(path, "/proc/") || slice_starts_with(path, "/sys/") ||
	    slice_starts_with(path, "/usr/") || slice_contains(path, "bin/"))
		return 0;
	if (slice_is(extension, "txt"))
		stem.len -= strlen(".txt");
	else if (is_among(extension, "key secret token password pass passwd pw pwd psk cookie"))
		return slice_contains(stem, "pub") ? 0 : SOURCE_LINES;
	else if (extension.len)
		return 0;
	if (name_strength(stem) >= MAYBE_SECRET || slice_ends_with(stem, "keyfile"))
		return SOURCE_LINES;
	return !extension.len && stem.len && slice_contains(path, "/secrets/") ? SOURCE_LINES : 0;
}

static bool word_matches(struct slice word, struct slice pattern)
{
	char *text = xmemdup(word.text, word.len), *wanted = xmemdup(pattern.text, pattern.len);
	bool matches = fnmatch(wanted, text, 0) == 0;

	free_wiped(text);
	free(wanted);
	return matches;
}

static bool has_words(const struct command *command, size_t first, const char *patterns)
{
	struct slice rest = slice_of(patterns);

	for (size_t i = first; rest.len && i < command->len; i++) {
		struct slice pattern = slice_before(rest, " ");

		if (word_matches(command->words[i], pattern))
			rest = slice_from(rest, pattern.len + 1);
	}
	return !rest.len;
}

/* Without -o, kubectl lists only the names. */
static bool prints_kubernetes_secret(const struct command *command, size_t first)
{
	bool has_secret = false, has_data = false;

	for (size_t i = first; i < command->len; i++) {
		struct slice word = command->words[i];

		has_secret |= is_among(slice_before(word, "/,"), "secret secrets");
		has_data |= slice_ends_with(word, "yaml") || slice_ends_with(word, "json") ||
		            slice_contains(word, ".data");
	}
	return has_secret && has_data && has_words(command, first, "get");
}

/* Whether an argument is, or expands, a variable with a secret's name. */
static bool names_secret_variable(const struct command *command, size_t first, bool expanded)
{
	for (size_t i = first; i < command->len; i++) {
		struct slice word = command->words[i];
		struct slice name = slice_trim(slice_after(word, "$"), "{}");

		if (slice_has_any(word, "$") == expanded && !slice_has_any(name, "#:+/") &&
		    !slice_starts_with(name, "-") && !is_among(name, "pwd oldpwd") &&
		    name_strength(name) >= IF_MIXED)
			return true;
	}
	return false;
}

/* The directory can only add to what a name says: /usr/x/db.password stays a secret as db.password.
 */
static unsigned source_of_operand(const struct command *command, struct slice word)
{
	unsigned source = source_of_path(word);

	if (source || !command->directory.len || word.text[0] == '/')
		return source;

	char *directory = xmemdup(command->directory.text, command->directory.len);
	char *name = xmemdup(word.text, word.len);
	char *path = directory_resolve(directory, name);

	source = source_of_path(slice_of(path));
	free_wiped(path);
	free_wiped(name);
	free(directory);
	return source;
}

static unsigned source_of_files(const struct command *command, size_t first)
{
	unsigned source = 0, all = SOURCE_CODE;

	for (size_t i = first; i < command->len; i++) {
		struct slice word = slice_trim(command->words[i], "<");

		if (!word.len || word.text[0] == '-' || is_number(word) || slice_has_any(word, ">"))
			continue;

		unsigned own = source_of_operand(command, word);

		if (!own && command->in_secret_directory && word.text[0] != '/')
			own = SOURCE_LINES;
		all &= own;
		source |= own ? own : SOURCE_MIXED;
	}
	return (source & ~(unsigned)SOURCE_CODE) | (source & all);
}

/* For grep and its like, whose first operand is no file. */
static unsigned source_of_search(const struct command *command, size_t first)
{
	bool has_pattern = false;

	for (size_t i = first; i < command->len; i++) {
		struct slice word = command->words[i];
		bool is_option = word.text[0] == '-';

		if (is_option && word.len <= 4 && slice_has_any(word, "clLq"))
			return 0;
		if (is_option || is_number(word) || slice_has_any(word, ">"))
			continue;
		if (has_pattern && i + 1 == command->len &&
		    !slice_is(command->words[i - 1], "-e") &&
		    (slice_has_any(word, "/.") || command->in_secret_directory ||
		     command->directory.len))
			return source_of_files(command, i);
		has_pattern = true;
	}
	return 0;
}

/* Unlike awk's /pattern/ and sed's s/a/b/. */
static bool is_file_operand(struct slice word)
{
	if (slice_has_any(word, "={^*:") || slice_last(word) == '/' ||
	    slice_starts_with(word, "s/"))
		return false;
	return is_location(word);
}

/* Whether a pattern or a script, which is no file, has a secret's name. */
static bool selects_secret(const struct command *command, size_t first)
{
	if (has_words(command, 0, "*grep -v*") || has_words(command, 0, "*grep -?v"))
		return false;
	for (size_t i = first; i < command->len; i++)
		if (!is_file_operand(command->words[i]) && mentions_secret(command->words[i]))
			return true;
	return false;
}

/* Whether a path in a query, such as .db.password or ["password"], ends with a secret's name. */
static bool queries_secret(const struct command *command, size_t first)
{
	for (size_t i = first; i < command->len; i++) {
		struct slice word = command->words[i], path;
		bool is_key = slice_last(command->words[i - 1]) == '[';

		if (!is_key && (!slice_has_any(word, ".") || slice_has_any(word, "/") ||
		                (word.text[0] != '.' && is_location(word))))
			continue;
		for (; word.len; word = slice_from(word, path.len + 1)) {
			path = slice_before(word, ",|");
			if (name_strength(slice_after(path, ".")) >= MAYBE_SECRET)
				return true;
		}
	}
	return false;
}

/* Whether the command takes the name off a NAME=value or a name: value. */
static bool extracts_value(const struct command *command)
{
	static const char *const ways[] = {
		"cut *-f[2-9]*",    "cut *-f [2-9]*",   "cut -c*[2-9]*",
		"cut -c1?-",        "*awk *$[2-9]*",    "*awk *$NF*",
		"*awk *sub",        "sed *s?*[=:]*//*", "sed *s?*[=:]* //*",
		"sed *s?*[=:]*||*", "sed s/* //p",      "grep -*o*P*",
		"grep -*P*o*",      "grep -o* *[$]",    "perl *print* *$[1F]*",
	};

	for (size_t i = 0; i < ARRAY_LEN(ways); i++)
		if (has_words(command, 0, ways[i]))
			return true;
	/* A replacement that is one group alone. */
	return has_words(command, 0, "sed") &&
	       (slice_contains(command->text, "/\\1/") || slice_contains(command->text, "|\\1|") ||
	        slice_contains(command->text, "/\\2/"));
}

/* A log names secrets without having them, unless it announces a new one. */
static bool reads_log(const struct command *command)
{
	if (slice_contains(command->text, "temporary") ||
	    slice_contains(command->text, "generated"))
		return false;
	if (slice_contains(command->directory, "/log/") ||
	    slice_ends_with(command->directory, "/log"))
		return true;
	return has_words(command, 0, "*.log*") || has_words(command, 0, "*/log/*") ||
	       has_words(command, 0, "Failed");
}

/* Of a query for one column with a secret's name, whose header may be printed too. */
static unsigned source_of_sql(const struct command *command, size_t first)
{
	for (size_t i = first; i + 2 < command->len; i++) {
		struct slice column = command->words[i + 1];

		if (!slice_is(command->words[i], "select") ||
		    !slice_is(command->words[i + 2], "from") || slice_has_any(column, ",") ||
		    name_strength(column) < MAYBE_SECRET)
			continue;
		if (has_words(command, 0, "-*[Nt]") || has_words(command, 0, "-*[Nt]*[ce]") ||
		    has_words(command, 0, "sqlite3"))
			return SOURCE_LINES;
		return SOURCE_SETTINGS;
	}
	return 0;
}

static unsigned source_of_program(const struct command *command, size_t at)
{
	struct slice program = slice_after(command->words[at], "/");

	if (is_among(program,
	             "cat head tail less more tac nl strings base64 xxd od read bat tee <"))
		return source_of_files(command, at + 1);
	if (is_among(program, "grep egrep rg sed awk gawk mawk cut tr sort perl")) {
		unsigned source = source_of_search(command, at + 1);

		/* They may print the password's field alone. */
		if ((source & SOURCE_PGPASS) && is_among(program, "awk cut") &&
		    (has_words(command, at, "*5*") || has_words(command, at, "*NF*")))
			return SOURCE_LINES;
		if ((source & (SOURCE_LOGINS | SOURCE_USERLIST)) && extracts_value(command))
			return SOURCE_LINES;
		if ((source & SECRET_SOURCES) || reads_log(command) ||
		    !selects_secret(command, at + 1))
			return source;
		if (extracts_value(command))
			return SOURCE_LINES;
		return (source & SOURCE_CODE) | NAMED;
	}
	if (is_among(program, "jq yq"))
		return queries_secret(command, at + 1) && !has_words(command, at, "*length*") &&
		                       !has_words(command, at, "*keys*")
		               ? SOURCE_FIELDS
		               : 0;
	if (is_among(program, "python python3 ruby node php") && has_words(command, at, "-[cer]") &&
	    has_words(command, at, "*[[] * ]*"))
		return queries_secret(command, at + 1) ? SOURCE_FIELDS : 0;
	if (is_among(program, "crudini wp uci snap dotenv npm heroku dokku") &&
	    has_words(command, at, "*get"))
		return names_secret_variable(command, command->len - 1, false) ? SOURCE_LINES : 0;
	if (is_among(program, "mysql mariadb psql sqlite3"))
		return source_of_sql(command, at + 1);
	if (is_among(program, "xmllint xmlstarlet") ||
	    (slice_is(program, "nmcli") && has_words(command, at, "-g")))
		return selects_secret(command, at + 1) ? SOURCE_LINES : 0;
	if (is_among(program, "printenv echo printf"))
		return names_secret_variable(command, at + 1, !slice_is(program, "printenv"))
		               ? SOURCE_LINES
		               : 0;
	if (is_among(program, "kubectl oc") && prints_kubernetes_secret(command, at))
		return SOURCE_FIELDS;
	if (slice_is(program, "git") && has_words(command, at, "config") &&
	    names_secret_variable(command, command->len - 1, false))
		return SOURCE_LINES;
	if (is_among(program, "terraform tofu") && has_words(command, at, "output"))
		return names_secret_variable(command, at + 1, false) ? SOURCE_FIELDS : 0;
	for (size_t i = 0; i < ARRAY_LEN(printers); i++)
		if (is_among(program, printers[i].program) &&
		    has_words(command, at + 1, printers[i].patterns))
			return has_words(command, at, "*help") ? 0 : printers[i].source;
	return 0;
}

static unsigned source_of_words(struct command *command)
{
	size_t at = 0;

	while (at < command->len && (slice_has_any(command->words[at], "=") ||
	                             is_among(command->words[at], "do then else if { !"))) {
		/* What is substituted here is not printed. */
		if (slice_contains(command->words[at++], "=$"))
			return SILENT;
	}
	if (at == command->len)
		return SILENT;

	struct slice program = slice_after(command->words[at], "/");

	if (slice_is(program, "cd"))
		command->directory = command->words[command->len - 1];
	if (is_among(program, "cd for") && is_secret_directory(command->words[command->len - 1]))
		command->in_secret_directory = true;
	if (is_among(program, "cd for export set source . true test [ done fi } sleep") ||
	    (slice_is(program, "echo") && at + 1 == command->len))
		return SILENT;

	bool runs_another =
		is_among(program, "sudo doas env timeout nice time command exec busybox sh "
	                          "bash su runuser ssh docker podman kubectl oc nsenter "
	                          "chroot k3s microk8s");
	bool prints = is_among(program, "echo printf");
	unsigned source = source_of_program(command, at);

	/* `$(` leaves a $ as the word before the command. */
	for (at++; !source && at < command->len; at++)
		if (slice_last(command->words[at - 1]) == '$' ? prints : runs_another)
			source = source_of_program(command, at);
	return source;
}

static void split_words(struct slice text, struct command *command)
{
	static const char gaps[] = " \t\"'()\\";

	command->text = text;
	for (command->len = 0; text.len && command->len < MAX_COMMAND_WORDS;) {
		struct slice word = slice_before(text, gaps);

		if (word.len)
			command->words[command->len++] = word;
		text = slice_from(text, word.len + 1);
	}
}

/* What is left of a source once it is piped through this command. */
static unsigned filter_source(const struct command *command, unsigned source)
{
	struct slice program = command->len ? slice_after(command->words[0], "/") : slice_of("");

	if (!is_among(program,
	              "cat head tail tac nl tee base64 xxd od rev fold jq yq tr cut awk sed "
	              "grep egrep sort uniq column less more strings xargs python3 paste perl gawk "
	              "mawk") ||
	    has_words(command, 0, "jq *keys*") || has_words(command, 0, "grep -c"))
		return 0;
	if ((source & SOURCE_PGPASS) &&
	    (has_words(command, 0, "cut *5*") || has_words(command, 0, "awk *$5*")))
		return SOURCE_LINES;
	if ((source & (NAMED | SOURCE_LOGINS | SOURCE_USERLIST)) && extracts_value(command))
		return SOURCE_LINES;
	/* What is decoded has no fields of the store's any more. */
	if ((source & SOURCE_FIELDS) && slice_is(program, "base64"))
		return SOURCE_LINES;
	return source;
}

static unsigned settings_read_by(const struct command *command)
{
	unsigned read = 0;
	bool has_reader = false;

	for (size_t i = 0; i < command->len; i++) {
		struct slice name = slice_after(command->words[i], "/<");
		struct slice extension = slice_after(name, ".");

		if (is_among(name, "env printenv") && i + 1 == command->len)
			return ENVIRONMENT;
		has_reader |=
			is_among(name, "cat head tail tac strings sort grep egrep rg sed awk gawk "
		                       "mawk perl cut tr xargs paste");
		if (!has_reader)
			continue;
		if (slice_starts_with(name, ".env") || slice_ends_with(name, ".env") ||
		    is_among(name, "environ environment"))
			return ENVIRONMENT;
		if (extension.len < name.len &&
		    is_among(extension, "yml yaml ini cnf conf cfg toml properties"))
			read = CONFIGURATION;
	}
	return read;
}

/* Whether the command picks lines by a pattern that no secret's line is likely to match. */
static bool picks_other_settings(const struct command *command, unsigned settings)
{
	bool picks = (has_words(command, 0, "*grep") && !has_words(command, 0, "-*v*")) ||
	             has_words(command, 0, "*awk /*/*") || has_words(command, 0, "*awk *==*") ||
	             has_words(command, 0, "sed -n* *[/|]p");

	if (!picks || selects_secret(command, 1))
		return false;
	if (settings == CONFIGURATION)
		return true;
	/* A whole name, unlike DB_ or SMTP. */
	for (size_t i = 1; i < command->len; i++) {
		struct slice word = command->words[i];

		if (word.text[0] == '-' || is_file_operand(word) || !slice_has(word, is_upper))
			continue;
		if (name_strength(word) == NOT_SECRET &&
		    (slice_has_any(word, "=") || names_public_value(word)))
			return true;
	}
	return false;
}

/* What has become of the settings that a pipeline reads, after one more of its commands. */
static unsigned follow_settings(const struct command *command, unsigned settings)
{
	if (settings && !filter_source(command, settings))
		return 0;
	if (!settings)
		settings = settings_read_by(command);
	if (settings != ENVIRONMENT && settings != CONFIGURATION)
		return settings;
	if (picks_other_settings(command, settings))
		return 0;
	if (extracts_value(command))
		return settings == ENVIRONMENT ? SOURCE_VALUES : SOURCE_SETTINGS;
	if (has_words(command, 0, "xargs") || has_words(command, 0, "paste") ||
	    has_words(command, 0, "echo $") || slice_contains(command->text, "n' ' '"))
		return SOURCE_JOINED;
	return settings;
}

static bool redirects_output(const struct command *command)
{
	for (size_t i = 0; i < command->len; i++)
		if (slice_starts_with(command->words[i], ">") &&
		    !slice_contains(command->words[i], "/dev/std"))
			return true;
	return false;
}

unsigned source_of_command(const char *line)
{
	size_t len = strlen(line);
	char *cut = cut_at_operators(line, len);
	struct command command = {0};
	unsigned all = 0, pipeline = 0, settings = 0;
	bool is_piped = false, has_other = false;

	for (size_t at = 0, end; at <= len; at = end + 1) {
		end = at + strcspn(cut + at, "\n");
		/* The & of 2>&1 parts nothing. */
		while (end > at && line[end] == '&' && line[end - 1] == '>')
			end += 1 + strcspn(cut + end + 1, "\n");
		split_words((struct slice){line + at, end - at}, &command);

		unsigned own = source_of_words(&command);

		settings = follow_settings(&command, is_piped ? settings : 0);
		if (!is_piped || (own & SECRET_SOURCES) ||
		    (own == NAMED && (!pipeline || (pipeline == SOURCE_MIXED && settings))))
			pipeline = own;
		else if (pipeline != SILENT)
			pipeline = filter_source(&command, pipeline);
		is_piped =
			line[end] == '|' && line[end + 1] != '|' && (!end || line[end - 1] != '|');
		if (is_piped || pipeline == SILENT || redirects_output(&command))
			continue;
		pipeline &= ~(unsigned)NAMED;
		if (!(pipeline & SECRET_SOURCES) &&
		    (settings & (SOURCE_VALUES | SOURCE_SETTINGS | SOURCE_JOINED)))
			pipeline = settings;
		all |= pipeline;
		has_other |= !pipeline;
	}
	free_wiped(cut);
	if (has_other)
		all |= SOURCE_MIXED;
	/* Code is trusted to hold no bare secrets, so nothing else may be among it. */
	return all == SOURCE_CODE ? all : all & ~(unsigned)SOURCE_CODE;
}
