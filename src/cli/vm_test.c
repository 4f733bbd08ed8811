/* Tests VMs, several at once, and then asks about each host key that is new. */
#include "cli/vm_test.h"

#include <stdlib.h>
#include <strings.h>

#include "base/io.h"
#include "base/text.h"
#include "cli/prompt.h"
#include "cli/view.h"
#include "client/present/vm.h"

enum {
	TESTS_AT_ONCE = 8,
	/* What still fits in one request as Base64. */
	MAX_KNOWN_HOSTS_BYTES = 750 * 1000,
};

const struct argument vm_test_options[] = {
	{"--fingerprint", "SHA256:...", ARG_TEXT, "fingerprint",
         .help = "Confirm the host key if it has this fingerprint"},
	{"--known-hosts", "FILE", .complete = COMPLETE_FILE,
         .help = "Confirm each host key that this known_hosts file lists"},
	{TICKET_OPTION},
	{0},
};

struct tester {
	struct cli *cli;
	struct strlist names;
	json_t *unconfirmed; /* the failures to ask about */
	json_t *blocked;     /* names that may do better once a jump host is pinned */
	size_t passed;
	bool last_round;
};

static bool add_tagged(struct tester *tester, const char *tag)
{
	json_t *params = json_object(), *vm;
	size_t i;

	if (!text_equal(tag, "all"))
		set_text(params, "tag", tag);

	json_t *vms = cli_collect(tester->cli, "vm.list", params);

	if (!vms)
		return false;
	json_array_foreach (vms, i, vm) {
		if (field_bool(vm, "disabled"))
			notice_about(vm, "Skipping {name}, which is disabled.");
		else
			strlist_add_once(&tester->names, field_text_or(vm, "name", ""));
	}
	json_decref(vms);
	if (!i)
		return failure(&tester->cli->error, REASON_VM_NOT_FOUND,
		               "No VM matches @%s. `sandboxvm vm list` shows VMs and their tags.",
		               clip(tag, 80));
	return true;
}

static bool gather_names(struct tester *tester)
{
	struct strlist words = {0}, targets = {0};
	bool ok = true;

	cli_texts(tester->cli, "NAME", &words);
	for (size_t i = 0; i < words.len; i++)
		strlist_split(&targets, words.items[i], ",");
	if (!targets.len)
		ok = cli_invalid(tester->cli, "The VM's name is empty. See `sandboxvm vm list`.");
	for (size_t i = 0; ok && i < targets.len; i++) {
		if (targets.items[i][0] == '@')
			ok = add_tagged(tester, targets.items[i] + 1);
		else
			strlist_add_once(&tester->names, targets.items[i]);
	}
	strlist_free(&words);
	strlist_free(&targets);
	return ok;
}

static void show_briefly(const json_t *vm)
{
	say_labelled(TONE_GOOD, "ok", "  %s  %s%s", field_text_or(vm, "name", ""),
	             field_text_or(vm, "fingerprint", ""),
	             field_bool(vm, "guard") ? "" : "  (no guard)");
}

static void show_in_full(const json_t *vm)
{
	static const struct field fields[] = {
		{"Host key", .key = "fingerprint"},
		{"Guard", .key = "guard", .format = format_guard},
		{"Took", .key = "duration_ms", .format = format_duration},
		{0},
	};
	const char *name = field_text_or(vm, "name", "");

	say_labelled(TONE_GOOD, "ok", ": %s is reachable, and its host key is pinned.", name);
	view_details(STREAM_OUT, fields, vm);
	view_details(STREAM_OUT, vm_fact_fields, json_object_get(vm, "facts"));
	if (!field_is(vm, "policy", "catalog"))
		say_about(vm, "Try it: sandboxvm exec {name} -- uptime");
}

static void report_pass(struct tester *tester, const json_t *vm)
{
	tester->passed++;
	cli_present(tester->cli, vm, tester->names.len > 1 ? show_briefly : show_in_full);
}

static void report_failure(struct tester *tester, const char *name)
{
	struct cli *cli = tester->cli;
	const char *fingerprint = field_text(cli->failure, "fingerprint");

	if (cli->failure && !field_given(cli->failure, "name"))
		set_text(cli->failure, "name", name);
	if (!cli->json && (fingerprint || tester->names.len > 1))
		say_labelled(TONE_BAD, reason_name(cli->error.reason), "  %s%s%s", name,
		             fingerprint ? "  " : "", fingerprint ? fingerprint : "");

	int code = cli_report_failure(cli);

	if (code > cli->exit_code)
		cli->exit_code = code;
}

static json_t *params_for(const struct tester *tester, const char *name)
{
	json_t *params = json_copy(tester->cli->params);

	set_text(params, "name", name);
	return params;
}

static void take_answer(struct tester *tester, const char *name, const struct message *message)
{
	json_t *answer = message->json;

	if (message->type == MESSAGE_REPLY) {
		report_pass(tester, answer);
	} else if (field_is(answer, "reason", "host_key_unconfirmed") && prompt_is_possible() &&
	           field_is(answer, "name", name) && field_given(answer, "fingerprint")) {
		json_array_append(tester->unconfirmed, answer);
	} else if (field_is(answer, "reason", "not_tested") && !tester->last_round) {
		json_array_append_new(tester->blocked, json_text(name));
	} else {
		cli_note_failure(tester->cli, answer);
		report_failure(tester, name);
	}
}

static bool test_together(struct tester *tester, const struct strlist *names)
{
	struct cli *cli = tester->cli;
	uint32_t *calls = xcalloc(names->len + 1, sizeof(*calls));
	size_t sent = 0, done = 0;

	while (done < names->len) {
		struct message message;

		for (; sent < names->len && sent - done < TESTS_AT_ONCE; sent++)
			calls[sent] = client_send(cli->client, "vm.test",
			                          params_for(tester, names->items[sent]));
		progress("Testing: %zu of %zu done", done, names->len);
		output_flush();

		int got = client_receive(cli->client, &message, 500, &cli->error);

		if (got < 0)
			break;
		if (!got || (message.type != MESSAGE_REPLY && message.type != MESSAGE_FAILURE))
			continue;
		for (size_t i = 0; i < sent; i++)
			if (calls[i] == message.call)
				take_answer(tester, names->items[i], &message);
		done++;
	}
	free(calls);
	return done == names->len;
}

static void show_new_key(const json_t *key)
{
	notice_about(key, "{name} presents a host key that nobody has confirmed yet:");
	print(STREAM_ERR, TONE_STRONG, "\n  %s %s\n\n", field_text_or(key, "host_key_type", ""),
	      field_text_or(key, "fingerprint", ""));
	print_wrapped(STREAM_ERR, TONE_PLAIN, field_text_or(key, "randomart", ""), 0, SIZE_MAX);
	print(STREAM_ERR, TONE_PLAIN,
	      "\nCompare it with what this prints on the VM, reached some other way:\n\n  %s\n\n",
	      field_text_or(key, "verify_command", ""));
}

static bool person_confirms(const char *fingerprint)
{
	struct buf answer = {0};
	bool confirmed = false;

	while (prompt_line("Is it the same? Type yes, no, or paste the fingerprint:", &answer)) {
		const char *text = buf_str(&answer);

		confirmed = strcasecmp(text, "yes") == 0 || text_equal(text, fingerprint);
		if (text_starts_with(text, "SHA256:") && !confirmed)
			warning("That fingerprint is different. Something else may be answering at "
			        "this address.");
		if (strcasecmp(text, "y") != 0)
			break;
		notice("Please type the whole word.");
		buf_truncate(&answer, 0);
	}
	buf_free(&answer);
	return confirmed;
}

static void ask_about(struct tester *tester, json_t *key)
{
	struct cli *cli = tester->cli;
	const char *name = field_text(key, "name"), *fingerprint = field_text(key, "fingerprint");
	json_t *vm = NULL;

	show_new_key(key);
	if (person_confirms(fingerprint)) {
		vm = cli_call(cli, "vm.test",
		              json_pack("{ss ss ss*}", "name", name, "fingerprint", fingerprint,
		                        "ticket", field_text(cli->params, "ticket")),
		              NULL);
	} else {
		set_text(
			key, "message",
			"The host key was not confirmed. Nothing was pinned, and no credential was "
			"sent. Test again when you can compare it.");
		cli_note_failure(cli, key);
	}
	if (vm)
		report_pass(tester, vm);
	else
		report_failure(tester, name);
	json_decref(vm);
}

/* Each round may pin the jump hosts that the next one needs. */
static bool test_in_rounds(struct tester *tester)
{
	struct strlist round = strlist_copy(&tester->names);
	bool ok = true;

	tester->last_round = round.len == 1;
	while (ok && round.len) {
		size_t passed_before = tester->passed, i;
		json_t *item;

		ok = test_together(tester, &round);
		json_array_foreach (tester->unconfirmed, i, item)
			if (ok)
				ask_about(tester, item);
		strlist_free(&round);
		json_array_foreach (tester->blocked, i, item)
			strlist_add(&round, json_string_value(item));
		json_array_clear(tester->unconfirmed);
		json_array_clear(tester->blocked);
		tester->last_round = tester->passed == passed_before;
	}
	strlist_free(&round);
	return ok;
}

static bool attach_known_hosts(struct cli *cli)
{
	const char *path = cli_text(cli, "--known-hosts");
	struct buf content = {0};
	if (!path)
		return true;

	bool ok = read_file(path, MAX_KNOWN_HOSTS_BYTES, &content, &cli->error);

	if (ok)
		set_bytes(cli->params, "known_hosts", content.data, content.len);
	buf_free(&content);
	return ok;
}

bool vm_test_run(struct cli *cli)
{
	if (!cli_at_most_one(cli, (const char *[]){"--fingerprint", "--known-hosts", NULL}))
		return false;
	if (!attach_known_hosts(cli))
		return false;
	if (!cli_connect(cli))
		return false;

	struct tester tester = {.cli = cli, .unconfirmed = json_array(), .blocked = json_array()};
	bool ok = gather_names(&tester);

	if (ok)
		ok = test_in_rounds(&tester);
	if (ok && tester.names.len > 1 && !cli->json)
		notice("%zu of %zu VMs passed.", tester.passed, tester.names.len);
	strlist_free(&tester.names);
	json_decref(tester.unconfirmed);
	json_decref(tester.blocked);
	return ok;
}
