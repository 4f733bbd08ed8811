/* Reads a file of hosts here, with the user's own rights, and hands the service the whole plan. */
#include "cli/import.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/bounds.h"
#include "base/text.h"
#include "cli/import_csv.h"
#include "cli/import_ssh.h"
#include "cli/key_file.h"
#include "cli/prompt.h"
#include "cli/table.h"

enum {
	MAX_FILE_BYTES = 16 * 1024 * 1024,
	MOST_PROBLEMS_SHOWN = 50,
};

const struct argument import_options[] = {
	{"--dry-run", NULL, ARG_FLAG, "dry_run",
         .help = "Show what would happen, and change nothing"},
	{"--update", NULL, ARG_FLAG, "update",
         .help = "Change registered VMs that differ from the file"},
	{"--only", "PATTERN", ARG_LIST,
         .help = "Take only these names, such as 'web*'; may be repeated"},
	{"--skip", "PATTERN", ARG_LIST, .help = "Leave these names out; may be repeated"},
	{"--tag", "TAG", ARG_LIST, .complete = COMPLETE_TAG,
         .help = "Give every VM this tag too; may be repeated"},
	{"--user", "USER", .help = "The account for hosts that name none"},
	{"--key-file", "FILE", .complete = COMPLETE_FILE,
         .help = "The key for hosts that name none"},
	{"--passphrase-stdin", NULL, ARG_FLAG,
         .help = "Read a line for each encrypted key, in order; the last also serves the rest"},
	{"--format", "ssh_config|csv", ARG_CHOICE,
         .help = "What FILE is, if it is taken for the other"},
	{0},
};

struct import {
	struct cli *cli;
	struct import_plan plan;
	const char *path;
	json_t *credentials;
	json_t *credential_indexes; /* by the files that they came from */
	struct buf passphrase;      /* the last one read */
	json_t *vms;
	json_t *results;
};

static bool is_csv(const struct import *import, const char *text)
{
	const char *format = cli_text(import->cli, "--format"), *dot = strrchr(import->path, '.');

	if (format)
		return text_equal(format, "csv");
	return (dot && (strcasecmp(dot, ".csv") == 0 || strcasecmp(dot, ".tsv") == 0)) ||
	       import_csv_recognise(text);
}

static bool make_plan(struct import *import)
{
	struct cli *cli = import->cli;
	struct import_plan *plan = &import->plan;
	const struct passwd *account = getpwuid(getuid());
	const char *home = getenv("HOME");
	const char *account_home = account ? account->pw_dir : "/";
	char *own_home = xstrdup(home && *home ? home : account_home);
	char *own_name = xstrdup(account ? account->pw_name : "");
	struct buf content = {0}, text = {0};
	bool ok = cli_read_file(cli, cli_text(cli, "FILE"), import->path, MAX_FILE_BYTES, &content);

	plan->home = own_home;
	plan->local_user = own_name;
	plan->default_user = cli_text(cli, "--user");
	plan->default_key = cli_text(cli, "--key-file");
	cli_texts(cli, "--only", &plan->only);
	cli_texts(cli, "--skip", &plan->skip);
	if (ok && import_decode(plan, import->path, content.data, content.len, &text)) {
		if (is_csv(import, buf_str(&text)))
			import_csv(plan, import->path, buf_str(&text));
		else
			import_ssh_config(plan, import->path, buf_str(&text));
	}
	plan->home = plan->local_user = NULL;
	buf_free(&content);
	buf_free(&text);
	free(own_home);
	free(own_name);
	return ok;
}

static bool add_passphrase(struct import *import, json_t *secrets, const char *path,
                           struct error *err)
{
	if (!cli_text(import->cli, "--passphrase-stdin") && !prompt_is_possible())
		return failure(err, REASON_INVALID,
		               "%s is protected by a passphrase. Give it with --passphrase-stdin.",
		               path);

	struct buf line = SECRET_BUF;
	char *what = xasprintf("Passphrase for %s", path);
	bool ok = prompt_secret(what, &line, err);

	if (line.len) {
		buf_free(&import->passphrase);
		buf_add(&import->passphrase, line.data, line.len);
	}
	set_bytes(secrets, "passphrase", import->passphrase.data, import->passphrase.len);
	buf_free(&line);
	free(what);
	return ok;
}

static bool load_key(struct import *import, const struct import_host *host, json_t *secrets,
                     struct error *err)
{
	if (!key_file_load(secrets, host->key_file, host->cert_file, err))
		return false;
	if (!key_file_is_encrypted(secrets))
		return true;
	return add_passphrase(import, secrets, host->key_file, err);
}

/* Each key is read, and asked about, once. Returns its index, or -1 after a problem. */
static int64_t credential_of(struct import *import, const struct import_host *host)
{
	char *files = xasprintf("%s\n%s", host->key_file, host->cert_file ? host->cert_file : "");
	int64_t index = field_int(import->credential_indexes, files, -1);
	json_t *secrets = json_object();
	struct error err;

	if (index < 0 && load_key(import, host, secrets, &err)) {
		index = (int64_t)json_array_size(import->credentials);
		json_array_append(import->credentials, secrets);
		json_object_set_new_nocheck(import->credential_indexes, files, json_integer(index));
	} else if (index < 0) {
		import_problem(&import->plan, host->source, "%s", err.message);
	}
	json_decref(secrets);
	free(files);
	return index;
}

static void add_vm(struct import *import, const struct import_host *host)
{
	int64_t credential = host->key_file ? credential_of(import, host) : -1;

	if (host->key_file && credential < 0)
		return;

	json_t *vm = json_object();
	struct strlist all = strlist_copy(&host->tags), tags = {0};

	cli_texts(import->cli, "--tag", &all);
	for (size_t i = 0; i < all.len; i++)
		strlist_add_once(&tags, all.items[i]);
	set_text(vm, "name", host->name);
	set_text(vm, "host", host->host);
	set_int(vm, "port", host->port);
	set_text(vm, "user", host->user);
	set_text(vm, "source", host->source);
	if (host->via)
		set_text(vm, "via", host->via);
	if (host->has_tags || tags.len)
		set_list(vm, "tags", &tags);
	if (host->key_file)
		set_int(vm, "credential", credential);
	json_array_append_new(import->vms, vm);
	strlist_free(&all);
	strlist_free(&tags);
}

static size_t jumps_before(const struct import_plan *plan, const struct import_host *host)
{
	size_t count = 0;

	while (count <= MAX_JUMP_HOSTS && host->via && *host->via &&
	       (host = import_plan_find(plan, host->via)))
		count++;
	return count;
}

/* A jump host goes before the VMs behind it, wherever the file has it. */
static void add_vms(struct import *import)
{
	const struct import_plan *plan = &import->plan;

	for (size_t jumps = 0; jumps <= MAX_JUMP_HOSTS + 1; jumps++)
		for (size_t i = 0; i < plan->len; i++)
			if (jumps_before(plan, &plan->hosts[i]) == jumps)
				add_vm(import, &plan->hosts[i]);
}

/* Completes each result with what was asked for, so that a dry run shows what it would add. */
static bool take_result(struct cli *cli UNUSED, void *context, json_t *result)
{
	struct import *import = context;
	const struct import_host *host =
		import_plan_find(&import->plan, field_text(result, "name"));

	if (field_is(result, "action", "error")) {
		import_problem(&import->plan, field_text_or(result, "source", import->path), "%s",
		               field_text_or(result, "message", ""));
		return true;
	}
	if (host) {
		set_text(result, "host", host->host);
		set_int(result, "port", host->port);
		set_text(result, "user", host->user);
		set_text(result, "via", host->via && *host->via ? host->via : NULL);
		set_text(result, "key_file", host->key_file);
	}
	json_array_append(import->results, result);
	return true;
}

static int compare_problems(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

static bool report_problems(struct import *import)
{
	struct cli *cli = import->cli;
	struct strlist *problems = &import->plan.problems;
	enum reason reason = cli->failure ? cli->error.reason : REASON_INVALID;

	qsort(problems->items, problems->len, sizeof(char *), compare_problems);
	if (problems->len == 1)
		error_set(&cli->error, reason, "%s Nothing was imported.", problems->items[0]);
	else if (cli->json)
		error_set(&cli->error, reason, "Nothing was imported: %zu problems. The first: %s",
		          problems->len, problems->items[0]);
	else
		error_set(&cli->error, reason,
		          "Nothing was imported. Put these %zu problems right, and import again.",
		          problems->len);
	for (size_t i = 0; !cli->json && problems->len > 1 && i < problems->len; i++)
		if (i < MOST_PROBLEMS_SHOWN)
			notice("%s", problems->items[i]);

	json_t *failure = error_to_json(&cli->error);

	set_list(failure, "problems", problems);
	cli_note_failure(cli, failure);
	json_decref(failure);
	return false;
}

static void show_summary(const json_t *reply)
{
	long long added = field_int(reply, "added", 0), updated = field_int(reply, "updated", 0);

	if (field_bool(reply, "dry_run")) {
		say_about(reply, "Dry run: {added} to add, {updated} to update, {unchanged} "
		                 "unchanged. To do it, leave out --dry-run.");
		return;
	}
	say_about(reply, "{added} added, {updated} updated, {unchanged} unchanged.");
	if (added || updated)
		say("Next, confirm the host keys: sandboxvm vm test @all --known-hosts "
		    "~/.ssh/known_hosts");
}

static void report_results(struct import *import, json_t *reply)
{
	static const struct field columns[] = {
		{"ACTION", .key = "action"},
		{"NAME", .key = "name"},
		{"ADDRESS", .key = "user", .format = format_address, .elastic = true},
		{"VIA", .key = "via"},
		{"KEY", .key = "key_file", .elastic = true, .spare = 1},
		{0},
	};
	struct cli *cli = import->cli;

	for (size_t i = 0; cli->json && i < json_array_size(import->results); i++)
		print_json(json_array_get(import->results, i));
	if (!cli->json)
		table_print(columns, import->results);
	set_bool(reply, "dry_run", cli_text(cli, "--dry-run"));
	field_list(reply, "warnings", &import->plan.warnings);
	set_list(reply, "warnings", &import->plan.warnings);
	cli_present(cli, reply, show_summary);
}

static bool submit(struct import *import)
{
	struct cli *cli = import->cli;
	struct import_plan *plan = &import->plan;
	json_t *reply = NULL;

	add_vms(import);
	if (!plan->len && !plan->problems.len)
		return cli_invalid(
			cli,
			"%s names no host to import. That takes a Host line without * or ?, "
			"or a row under a CSV header, that --only and --skip let through.",
			import->path);
	/* After a problem, the service still checks the rest, so that one pass finds them all. */
	if (plan->problems.len)
		set_bool(cli->params, "dry_run", true);
	json_object_set(cli->params, "credentials", import->credentials);
	json_object_set(cli->params, "vms", import->vms);
	if (json_array_size(import->vms))
		reply = cli_request(cli,
		                    &(struct listener){.item = take_result, .context = import});

	bool ok = plan->problems.len ? report_problems(import) : reply != NULL;

	if (ok)
		report_results(import, reply);
	json_decref(reply);
	return ok;
}

bool import_run(struct cli *cli)
{
	const char *file = cli_text(cli, "FILE");
	bool piped = text_equal(file, "-");

	if (piped && cli_text(cli, "--passphrase-stdin"))
		return cli_invalid(cli,
		                   "Standard input can't be both the file and the passphrase. Name "
		                   "the file.");

	struct import import = {
		.cli = cli,
		.path = piped ? "stdin" : file,
		.credentials = json_array(),
		.credential_indexes = json_object(),
		.passphrase = SECRET_BUF,
		.vms = json_array(),
		.results = json_array(),
	};
	bool ok = make_plan(&import);

	if (ok)
		ok = submit(&import);
	import_plan_free(&import.plan);
	json_decref(import.credentials);
	json_decref(import.credential_indexes);
	json_decref(import.vms);
	json_decref(import.results);
	buf_free(&import.passphrase);
	return ok;
}
