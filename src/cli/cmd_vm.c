#include "cli/import.h"
#include "cli/table.h"
#include "cli/view.h"
#include "cli/vm_change.h"
#include "cli/vm_test.h"
#include "client/present/vm.h"

static enum tone format_protection(struct buf *out, const json_t *vm, const char *key UNUSED)
{
	bool strict = field_bool(vm, "strict");

	buf_adds(out, strict ? "strict" : "not strict");
	if (!field_is(vm, "policy", "open"))
		buf_addf(out, ", %s", field_text_or(vm, "policy", ""));
	if (field_bool(vm, "allow_sudo"))
		buf_adds(out, ", sudo");
	return strict ? TONE_PLAIN : TONE_WARNING;
}

static const struct field vm_columns[] = {
	{"NAME", .key = "name"},
	{"STATE", .key = "state", .format = format_state},
	{"ADDRESS", .key = "user", .format = format_address, .elastic = true},
	{"VIA", .key = "via", .spare = 2},
	{"PROTECTION", .format = format_protection, .spare = 1},
	{"TAGS", .key = "tags", .elastic = true},
	{0},
};

static void show_vm(const json_t *vm)
{
	view_details(STREAM_OUT, vm_fields, vm);
	view_details(STREAM_OUT, vm_fact_fields, json_object_get(vm, "facts"));
	/* On one line of its own, to be copied. */
	if (field_given(vm, "public_key")) {
		print(STREAM_OUT, TONE_FAINT, "Public key\n");
		print(STREAM_OUT, TONE_PLAIN, "%s\n", field_text_or(vm, "public_key", ""));
	}
}

static bool run_list(struct cli *cli)
{
	return table_list(
		cli, vm_columns,
		cli_text(cli, "--tag")
			? "Nothing matches."
			: "No VMs yet. Add one with `sandboxvm vm add NAME USER@HOST "
			  "--key-file FILE`, or many with `sandboxvm vm import ~/.ssh/config`.");
}

static const struct argument list_options[] = {
	{"--tag", "TAG", ARG_TEXT, "tag", .help = "Only VMs with this tag",
         .complete = COMPLETE_TAG},
	{0},
};

const struct command vm_commands[] = {
	{
		.name = "vm add",
		.summary = "Register a VM",
		.details = "Give one of --key-file, --password-stdin and --generate-key. On a "
			   "terminal, secrets are asked for without echo. An existing VM is never "
			   "overwritten. Nothing runs on the new one until `sandboxvm vm test` has "
			   "pinned its host key.",
		.example = "vm add web1 diag@10.0.0.4 --key-file ~/.ssh/id_ed25519 --tag web\n"
			   "vm add db1 diag@db1.internal:2222 --generate-key --via web1",
		.operands = {{"NAME", .param = "name"}, {"USER@HOST[:PORT]", .type = ARG_TEXT}},
		.options = {vm_change_options},
		.run = vm_change_add,
		.request = "vm.add",
	},
	{
		.name = "vm import",
		.summary = "Register the hosts of an ssh_config or a CSV file",
		.details =
			"A CSV file has a header row with the columns name, host, port, user, "
			"key_file and tags. Either every host is imported or none is, and each "
			"problem is reported with its line. Importing the same file again changes "
			"nothing.",
		.example = "vm import ~/.ssh/config --skip github.com --dry-run\n"
			   "vm import hosts.csv --update",
		.operands = {{"FILE", .complete = COMPLETE_FILE}},
		.options = {import_options},
		.run = import_run,
		.request = "vm.import",
	},
	{
		.name = "vm test",
		.summary = "Connect, confirm the host key, and learn what is there",
		.details = "NAME may also be @tag or @all. The first test shows the host key's "
			   "fingerprint and asks, before any credential is sent. Without a "
			   "terminal it reports the fingerprint and exits 75.",
		.example = "vm test web1\nvm test @all --known-hosts ~/.ssh/known_hosts",
		.operands = {{"NAME", .type = ARG_WORDS, .complete = COMPLETE_TARGETS}},
		.options = {vm_test_options},
		.run = vm_test_run,
	},
	{
		.name = "vm list",
		.alias = "ls",
		.summary = "List the VMs",
		.example = "vm list --tag web",
		.options = {list_options},
		.run = run_list,
		.request = "vm.list",
	},
	{
		.name = "vm show",
		.summary = "Show a VM's address, protections and facts",
		.example = "vm show web1",
		.operands = {{NAME_OPERAND(COMPLETE_VM)}},
		.show = show_vm,
		.request = "vm.get",
	},
	{
		.name = "vm edit",
		.summary = "Change a VM",
		.details = "Whatever is left out is kept, and so is a secret that is left blank. "
			   "Changing the address, credential or protections voids the VM's pending "
			   "requests.",
		.example = "vm edit web1 --tag prod --policy reviewed\n"
			   "vm edit web1 diag@10.0.0.9 --key-file new_key",
		.operands = {{NAME_OPERAND(COMPLETE_VM)}, {"USER@HOST[:PORT]", .optional = true}},
		.options = {vm_change_options, vm_edit_options},
		.run = vm_change_edit,
		.request = "vm.edit",
	},
	{
		.name = "vm disable",
		.summary = "Refuse all runs on a VM",
		.example = "vm disable web1",
		.operands = {{NAME_OPERAND(COMPLETE_VM)}},
		.says = "Disabled {name}. To undo that: sandboxvm vm enable {name}",
		.request = "vm.disable",
	},
	{
		.name = "vm enable",
		.summary = "Allow runs on a disabled VM again",
		.example = "vm enable web1",
		.operands = {{NAME_OPERAND(COMPLETE_VM)}},
		.says = "Enabled {name}.",
		.request = "vm.enable",
	},
	{
		.name = "vm unpin",
		.summary = "Forget a VM's host key",
		.details = "Do this only when you know why the key changed. It is audited, and the "
			   "next test asks about the new key.",
		.example = "vm unpin web1",
		.operands = {{NAME_OPERAND(COMPLETE_VM)}},
		.says = "Unpinned {name}. Next: sandboxvm vm test {name}",
		.request = "vm.unpin",
	},
	{
		.name = "vm rm",
		.alias = "remove",
		.summary = "Remove a VM, keeping its history",
		.details = "This undoes nothing on the host and revokes nothing there.",
		.example = "vm rm web1",
		.operands = {{NAME_OPERAND(COMPLETE_VM)}},
		.says = "Removed {name}. To see its runs: sandboxvm runs list --vm {name}",
		.request = "vm.delete",
	},
	{0},
};
