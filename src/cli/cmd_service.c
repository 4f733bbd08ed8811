#include "cli/cli.h"
#include "cli/view.h"

enum {
	DOCTOR_INDENT = 9,
};

static enum tone format_mode(struct buf *out, const json_t *status, const char *key)
{
	buf_addf(out, "running, %s", field_bool(status, key) ? "shared" : "personal");
	return TONE_GOOD;
}

static enum tone format_identity(struct buf *out, const json_t *status, const char *key)
{
	format_value(out, status, key);
	if (!json_array_size(json_object_get(status, "roles"))) {
		buf_addf(out,
		         ", with no role. An admin can run `sandboxvm role grant %s operator`.",
		         field_text_or(status, key, ""));
		return TONE_WARNING;
	}
	buf_adds(out, " (");
	format_value(out, status, "roles");
	buf_addc(out, ')');
	return TONE_PLAIN;
}

static enum tone format_tools(struct buf *out, const json_t *status, const char *key)
{
	buf_adds(out, field_bool(status, key) ? "enabled"
	                                      : "switched off: sandbox_tools_enabled is false");
	return field_bool(status, key) ? TONE_PLAIN : TONE_BAD;
}

static enum tone format_load(struct buf *out, const json_t *status, const char *key)
{
	buf_addf(out, "%lld of %lld running, %lld queued, %lld idle",
	         (long long)field_int(status, key, 0),
	         (long long)field_int(status, "sessions_max", 0),
	         (long long)field_int(status, "queued", 0),
	         (long long)field_int(status, "idle_connections", 0));
	return TONE_PLAIN;
}

static enum tone format_pending(struct buf *out, const json_t *status, const char *key)
{
	long long pending = field_int(status, key, 0);

	buf_addf(out, "%lld pending%s", pending, pending ? "; see `sandboxvm approvals list`" : "");
	return pending ? TONE_WARNING : TONE_PLAIN;
}

static void show_status(const json_t *status)
{
	static const struct field fields[] = {
		{"Service", .key = "shared", .format = format_mode},
		{"Version", .key = "version"},
		{"PID", .key = "pid"},
		{"Started", .key = "started_at", .format = format_time},
		{"You", .key = "user", .format = format_identity},
		{"Commands", .key = "tools_enabled", .format = format_tools},
		{"Sessions", .key = "sessions_running", .format = format_load},
		{"Approvals", .key = "pending_approvals", .format = format_pending},
		{0},
	};

	view_details(STREAM_OUT, fields, status);
	if (!field_is(status, "version", SANDBOXVM_VERSION))
		warning("This program is version %s. Restart the service to make them match.",
		        SANDBOXVM_VERSION);
}

static bool run_stop(struct cli *cli)
{
	cli->client = client_connect(CLIENT_NEVER_START, &cli->error);
	if (!cli->client)
		return false;

	pid_t pid = client_service_pid(cli->client);

	if (!client_stop_service(cli->client, &cli->error))
		return false;

	return cli_present_reply(cli, json_pack("{sb si}", "stopped", true, "pid", (int)pid), NULL);
}

static bool run_serve(struct cli *cli)
{
	client_exec_service(cli_text(cli, "--shared"), cli->json, &cli->error);
	return false;
}

static bool show_check(struct cli *cli, void *context UNUSED, json_t *check)
{
	const char *level = field_text_or(check, "level", ""),
		   *remedy = field_text(check, "remedy");
	struct buf text = {0};

	if (cli->json) {
		print_json(check);
		return true;
	}
	buf_addf(&text, "%s: %s", field_text_or(check, "check", ""),
	         field_text_or(check, "message", ""));
	if (remedy)
		buf_addf(&text, "\n%s", remedy);
	print(STREAM_OUT, state_tone(level), "%-*s", DOCTOR_INDENT, level);
	print_wrapped(STREAM_OUT, TONE_PLAIN, text.data, DOCTOR_INDENT, output_columns(STREAM_OUT));
	buf_free(&text);
	return true;
}

static bool run_doctor(struct cli *cli)
{
	if (!cli_connect(cli)) {
		json_t *check = error_to_json(&cli->error);

		set_text(check, "check", "service");
		set_text(check, "level", "error");
		set_text(check, "remedy", "Put that right, then run `sandboxvm doctor` again.");
		show_check(cli, NULL, check);
		json_decref(check);
		cli->exit_code = EXIT_FAILED;
		return true;
	}

	json_t *reply = cli_request(cli, &(struct listener){.item = show_check});

	if (!reply)
		return false;

	long long errors = field_int(reply, "errors", 0);

	if (!cli->json)
		say_about(reply, "{errors} error{errors:s}, {warnings} warning{warnings:s}.");
	cli->exit_code = errors ? EXIT_FAILED : EXIT_DONE;
	json_decref(reply);
	return true;
}

static const struct argument serve_options[] = {
	{"--shared", NULL, ARG_FLAG,
         .help = "Let every local user connect; their roles decide the rest"},
	{0},
};

const struct command service_commands[] = {
	{
		.name = "status",
		.summary = "Show the service, your roles and the load",
		.example = "status",
		.show = show_status,
		.request = "status",
	},
	{
		.name = "doctor",
		.summary = "Check the installation and the VMs' settings",
		.details = "Each problem comes with its remedy. Exits 1 if there is an error, and "
			   "0 if there are only warnings.",
		.example = "doctor",
		.run = run_doctor,
		.request = "doctor",
	},
	{
		.name = "serve",
		.summary = "Run the service in the foreground",
		.details =
			"A personal service starts by itself on first use, so this is mostly for a "
			"shared one. It honours SANDBOXVM_HOME and SANDBOXVM_SOCKET.",
		.example = "serve --shared",
		.options = {serve_options},
		.run = run_serve,
	},
	{
		.name = "stop",
		.summary = "End the service",
		.details = "Commands that are still running are interrupted. Pending requests are "
			   "kept.",
		.example = "stop",
		.run = run_stop,
		.says = "Stopped the service (pid {pid}).",
	},
	{0},
};
