#include "core/config/settings.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "core/helpers/judge.h"
#include "protocol/tiers.h"

enum {
	DAY = 24 * 60 * 60,
};

static bool check_program(const char *text, struct error *err)
{
	if (*text == '/' || (*text && !strpbrk(text, "/ \t,*")))
		return true;
	return failure(
		err, REASON_INVALID,
		"\"%s\" is not a program. Give one name or absolute path in each pair of quotes.",
		text);
}

static bool check_url(const char *text, struct error *err)
{
	const char *host = "";

	if (strncasecmp(text, "https://", 8) == 0 || strncasecmp(text, "http://", 7) == 0)
		host = strstr(text, "://") + 3;
	/* The address is not quoted back: it often holds a token. */
	if (*host && *host != '/' && !strpbrk(text, " \t\r\n"))
		return true;
	return failure(err, REASON_INVALID,
	               "This is not a web address. Start it with https:// and a host, and leave "
	               "out spaces.");
}

static bool check_origin(const char *text, struct error *err)
{
	static const char host[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-:[]";

	if (text_starts_with(text, "https://") && text[8] && !text[8 + strspn(text + 8, host)])
		return true;
	return failure(err, REASON_INVALID,
	               "Give https://, a host and perhaps a port, without a slash at the end.");
}

bool setting_check_path(const char *text, struct error *err)
{
	if (*text == '/')
		return true;
	return failure(err, REASON_INVALID, "\"%s\" is not an absolute path. Start it with /.",
	               text);
}

static bool check_address(const char *text, struct error *err)
{
	struct in6_addr address;

	if (inet_pton(AF_INET, text, &address) == 1 || inet_pton(AF_INET6, text, &address) == 1)
		return true;
	return failure(err, REASON_INVALID,
	               "\"%s\" is not an IP address. Give one such as 10.0.0.2, without a port.",
	               text);
}

static bool check_host(const char *text, struct error *err)
{
	static const char allowed[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._";

	if (*text && !text[strspn(text, allowed)])
		return true;
	if (check_address(text, err))
		return true;
	return failure(err, REASON_INVALID,
	               "\"%s\" is not a host name. Leave out https:// and any port.", text);
}

static bool check_name(const char *text, struct error *err)
{
	return name_check("group or image", text, err);
}

const struct setting_spec setting_specs[SETTING_COUNT] = {
	[SETTING_TOOLS_ENABLED] = {"sandbox_tools_enabled", TYPE_BOOL, true,
                                   .help = "The kill switch: when false, nothing runs on any VM."},
	[SETTING_COMMAND_TIMEOUT] = {"sandbox_command_timeout_seconds", TYPE_INT, 60, 1, 7 * DAY,
                                     .help = "How long a command may run unless it asks for more."},
	[SETTING_COMMAND_TIMEOUT_MAX] = {"sandbox_command_timeout_max_seconds", TYPE_INT, 3600, 1,
                                         7 * DAY,
                                         .help = "The longest time that a command may ask for."},
	[SETTING_READ_TIMEOUT_MAX] =
		{"unapproved_read_seconds", TYPE_INT, 600, 1, 7 * DAY,
                 .help = "The longest time that a proven read gets without approval."},
	[SETTING_WRITE_SHELL_SECONDS] =
		{"write_shell_timeout_seconds", TYPE_INT, 1800, 1, 7 * DAY,
                 .help = "How long a shell with --write stays open, unless it asks with --for."},
	[SETTING_SHELL_SECONDS_MAX] = {"shell_timeout_max_seconds", TYPE_INT, 4 * 3600, 1, 7 * DAY,
                                       .help = "The longest that a shell on a VM may stay open."},
	[SETTING_MAX_SESSIONS] = {"sandbox_max_sessions", TYPE_INT, 4, 1, 256,
                                  .help = "How many commands run at once on VMs; the rest queue."},
	[SETTING_MAX_FOLLOWS] = {"max_follows", TYPE_INT, 128, 0, 256,
                                 .help = "How many follows may run at once; they take no session."},
	[SETTING_MAX_SHELLS] =
		{"max_shells", TYPE_INT, 32, 0, 256,
                 .help = "How many shells may be open on VMs; they take no session."},
	[SETTING_MAX_FORWARDS] = {"max_forwards", TYPE_INT, 32, 0, 256,
                                  .help = "How many tunnels may be open; they take no session."},
	[SETTING_FORWARD_SECONDS] = {"forward_seconds", TYPE_INT, 1800, 1, 7 * DAY,
                                     .help = "How long a tunnel stays open, unless it asks."},
	[SETTING_FORWARD_MAX_SECONDS] = {"forward_max_seconds", TYPE_INT, 4 * 3600, 1, 7 * DAY,
                                         .help = "The longest time that a tunnel may ask for."},
	[SETTING_IDLE_CONNECTION] =
		{"idle_connection_seconds", TYPE_INT, 300, 0, DAY,
                 .help = "How long an unused SSH connection is kept; 0 keeps none."},
	[SETTING_AUTO_INSTALL] =
		{"sandbox_auto_install", TYPE_BOOL, true,
                 .help = "Install a missing diagnostic tool on VMs that allow sudo."},
	[SETTING_APPROVAL_TTL] =
		{"approval_ttl_seconds", TYPE_INT, 3600, 1, 30 * DAY,
                 .help = "How long a request waits for a decision before it expires."},
	[SETTING_APPROVAL_REPEAT_MAX] =
		{"approval_repeat_max_seconds", TYPE_INT, DAY, 0, 30 * DAY,
                 .help = "The longest that an approval may be repeated for; 0 allows no repeats."},
	[SETTING_ALLOW_SELF_APPROVAL] =
		{"allow_self_approval", TYPE_BOOL, true,
                 .help = "Let people approve their own requests; never on a shared service."},
	[SETTING_USER_CONNECTIONS] = {"max_connections_per_user", TYPE_INT, 128, 1, 10000,
                                      .help = "How many clients one user may have connected."},
	[SETTING_USER_QUEUED_RUNS] =
		{"max_queued_runs_per_user", TYPE_INT, 2000, 1, 100000,
                 .help = "How many runs one user may have waiting for a session."},
	[SETTING_USER_PENDING_REQUESTS] =
		{"max_pending_requests_per_user", TYPE_INT, 20, 1, 10000,
                 .help = "How many requests one user may have waiting for approval."},
	[SETTING_UPLOAD_MIB] = {"max_upload_mib", TYPE_INT, 1024, 1, 1048576,
                                .help = "The largest file that put takes, in MiB."},
	[SETTING_USER_UPLOAD_MIB] =
		{"max_upload_mib_per_user", TYPE_INT, 2048, 1, 1048576,
                 .help = "How many MiB of one user's large files the service holds at once."},
	[SETTING_RETENTION_DAYS] =
		{"retention_days", TYPE_INT, 0, 0, 36500,
                 .help = "Delete history older than this many days; 0 keeps everything."},
	[SETTING_IDLE_EXIT] =
		{"idle_exit_seconds", TYPE_INT, 3600, 0, 30 * DAY,
                 .help = "A service that started by itself ends after this long unused; 0 never."},
	[SETTING_BOX_SESSIONS] =
		{"max_box_sessions", TYPE_INT, 16, 1, 256,
                 .help = "How many commands run at once in sandboxes; the rest queue."},
	[SETTING_BOX_SHELLS] =
		{"max_box_shells", TYPE_INT, 32, 0, 256,
                 .help = "How many shells may be open in sandboxes; they take no session."},
	[SETTING_BOX_SHELL_SECONDS] = {"box_shell_timeout_seconds", TYPE_INT, DAY / 2, 1, 7 * DAY,
                                       .help = "How long a shell in a sandbox may stay open."},
	[SETTING_INGRESS_CONNECTIONS] =
		{"max_ingress_connections", TYPE_INT, 128, 0, 256,
                 .help = "How many connections exposed ports may carry; they take no session."},
	[SETTING_WORKSPACE_GROUP] =
		{"workspace_group", TYPE_TEXT, .check = check_name, .example = "\"agents\"",
                 .help = "The group of sandboxes in which each chat gets a workspace."},
	[SETTING_WORKSPACE_IMAGE] =
		{"workspace_image", TYPE_TEXT, .check = check_name, .example = "\"workspace\"",
                 .help = "The image of that group from which workspaces are made."},
	[SETTING_WORKSPACE_TIER] = {"workspace_tier", TYPE_TEXT, .check = tier_check,
                                    .example = "\"L\"",
                                    .help = "The size of a new workspace; " DEFAULT_TIER
                                            " if unset."},
	[SETTING_WORKSPACE_IDLE] =
		{"workspace_idle_seconds", TYPE_INT, 900, 1, 30 * DAY,
                 .help = "How long a new workspace may be unused before it is suspended."},
	[SETTING_WORKSPACE_KEEP] =
		{"workspace_keep_seconds", TYPE_INT, 0, 0, 365 * DAY,
                 .help = "How long a new workspace is kept while suspended; 0 is for ever."},
	[SETTING_USER_WORKSPACES] =
		{"max_workspaces_per_user", TYPE_INT, 50, 1, 10000,
                 .help = "How many workspaces one account may have for one person."},
	[SETTING_WORKSPACE_PROGRAMS] =
		{"workspace_programs", TYPE_TEXT, .check = programs_check_setting,
                 .example = "\"cargo, rustc\"",
                 .help = "Programs that workspace_exec admits besides the built-in ones."},
	[SETTING_WORKSPACE_PROGRAMS_DENIED] =
		{"workspace_programs_denied", TYPE_TEXT, .check = programs_check_setting,
                 .example = "\"npm, npx\"",
                 .help = "Programs that workspace_exec rejects, even if they are built in."},
	[SETTING_COMMAND_ALLOWLIST] = {"command_allowlist", TYPE_LIST,
                                       .initial_list = "az azd kubectl", .check = check_program,
                                       .example = "[\"az\", \"/usr/local/bin/page\"]",
                                       .help = "Programs that the service may start on its own "
                                               "host; never applies to a VM."},
	[SETTING_NOTIFY_COMMAND] = {"notify_command", TYPE_LIST,
                                    .example = "[\"/usr/local/bin/page\", \"on-call\"]",
                                    .help = "A program and its arguments, given each new request "
                                            "as JSON on standard input."},
	[SETTING_NOTIFY_WEBHOOK] =
		{"notify_webhook", TYPE_TEXT, .check = check_url,
                 .example = "\"https://chat.example.com/hook\"",
                 .help = "An address to which each new request is posted as JSON."},
	[SETTING_EVENT_LOG] =
		{"event_log", TYPE_TEXT, .check = setting_check_path,
                 .example = "\"/var/log/sandboxvm/events.jsonl\"",
                 .help = "A JSON Lines file that gets each audit entry and finished run."},
	[SETTING_SYSLOG] = {"syslog", TYPE_BOOL, false,
                            .help = "Send each audit entry and finished run to syslog."},
	[SETTING_INGRESS_ADDRESS] =
		{"ingress_address", TYPE_TEXT, .check = check_address, .example = "\"10.0.0.2\"",
                 .help = "The address on which exposed ports listen; 127.0.0.1 if unset."},
	[SETTING_INGRESS_HOST] = {"ingress_host", TYPE_TEXT, .check = check_host,
                                  .example = "\"jump.example.com\"",
                                  .help = "This host's name in the URLs of exposed ports."},
	[SETTING_INGRESS_FIRST_PORT] =
		{"ingress_first_port", TYPE_INT, 18000, 1, 65535,
                 .help = "The lowest port of this host that an exposed port may get."},
	[SETTING_INGRESS_LAST_PORT] =
		{"ingress_last_port", TYPE_INT, 18999, 1, 65535,
                 .help = "The highest port of this host that an exposed port may get."},
	[SETTING_INGRESS_CERTIFICATE] =
		{"ingress_certificate", TYPE_TEXT, .check = setting_check_path,
                 .example = "\"/etc/sandboxvm/ingress.crt\"",
                 .help = "A PEM certificate chain, with which exposed ports speak only TLS."},
	[SETTING_INGRESS_KEY] =
		{"ingress_key", TYPE_TEXT, .check = setting_check_path,
                 .example = "\"/etc/sandboxvm/ingress.key\"",
                 .help = "That certificate's private key, if it is in a file of its own."},
	[SETTING_MASK_PATTERNS] =
		{"mask_patterns", TYPE_LIST, .check = judge_check_mask,
                 .example = "[\"acme_[0-9a-f]{32}\"]",
                 .help = "Extended regular expressions for further secrets to mask."},
	[SETTING_FORGES] = {"forges", TYPE_FORGES,
                            .example = "( { name = \"github\"; kind = \"github\"; url = "
                                       "\"https://github.com\"; repositories = [\"acme/*\"]; } )",
                            .help = "The GitHub and Gitea servers to which agents may propose."},
	[SETTING_RULES] =
		{"rules", TYPE_RULES,
                 .example = "( { action = \"forbid\"; pattern = \"reboot\"; } )",
                 .help = "Commands that this site declares read-only, always holds, or forbids."},
	[SETTING_AZURE_LOGIN] =
		{"azure_login_url", TYPE_TEXT, .check = check_origin,
                 .example = "\"https://login.microsoftonline.us\"",
                 .help = "Where cloud scopes sign in, if not in Azure's public cloud."},
	[SETTING_AZURE_GRAPH] = {"azure_graph_url", TYPE_TEXT, .check = check_origin,
                                 .example = "\"https://graph.microsoft.us\"",
                                 .help = "Microsoft Graph, if not the public cloud's."},
	[SETTING_AZURE_MANAGEMENT] = {"azure_management_url", TYPE_TEXT, .check = check_origin,
                                      .example = "\"https://management.usgovcloudapi.net\"",
                                      .help = "Azure Resource Manager, if not the public cloud's."},
	[SETTING_AZURE_CA_FILE] =
		{"azure_ca_file", TYPE_TEXT, .check = setting_check_path,
                 .example = "\"/etc/sandboxvm/proxy-ca.pem\"",
                 .help = "The certificates to trust for Azure, in place of the system's."},
};

const char *setting_name(enum setting setting)
{
	return setting_specs[setting].name;
}

bool setting_find(const char *name, enum setting *setting, struct error *err)
{
	struct nearest nearest = {.typed = name};

	for (size_t i = 0; i < SETTING_COUNT; i++) {
		if (strcmp(setting_specs[i].name, name) == 0) {
			*setting = (enum setting)i;
			return true;
		}
		nearest_offer(&nearest, setting_specs[i].name);
	}
	if (nearest.best)
		return failure(err, REASON_INVALID, "Unknown setting \"%s\". Did you mean %s?",
		               name, nearest.best);
	return failure(err, REASON_INVALID,
	               "Unknown setting \"%s\". sandboxvm.conf(5) and `sandboxvm settings list` "
	               "name them all.",
	               name);
}

bool setting_misfit(enum setting setting, struct error *err)
{
	const struct setting_spec *spec = &setting_specs[setting];

	if (spec->type == TYPE_BOOL)
		return failure(err, REASON_INVALID, "%s must be true or false, without quotes.",
		               spec->name);
	if (spec->type == TYPE_INT)
		return failure(err, REASON_INVALID,
		               "%s must be a whole number from %" PRId64 " to %" PRId64
		               ", without quotes.",
		               spec->name, spec->min, spec->max);

	const char *list = spec->type == TYPE_LIST ? "a list of texts" : "a list of groups";

	return failure(err, REASON_INVALID, "%s must be %s. Write, for example: %s = %s;",
	               spec->name, spec->type == TYPE_TEXT ? "a text" : list, spec->name,
	               spec->example);
}

bool setting_accepts(const struct config *config, enum setting setting, int64_t number,
                     struct error *err)
{
	const struct setting_spec *spec = &setting_specs[setting];

	if (spec->type == TYPE_INT && (number < spec->min || number > spec->max))
		return setting_misfit(setting, err);
	if (setting == SETTING_ALLOW_SELF_APPROVAL && number && config->shared)
		return failure(err, REASON_INVALID,
		               "allow_self_approval can't be true on a shared service. Leave it "
		               "false; with nobody else to ask, an admin has --break-glass.");
	return true;
}

bool timeout_fits(const struct config *config, int64_t seconds, struct error *err)
{
	int64_t max = config_int(config, SETTING_COMMAND_TIMEOUT_MAX);

	if (seconds <= max)
		return true;
	return failure(err, REASON_INVALID,
	               "%s can't be more than %s, which is %" PRId64 ". Raise that too.",
	               setting_name(SETTING_COMMAND_TIMEOUT),
	               setting_name(SETTING_COMMAND_TIMEOUT_MAX), max);
}
