/* A tunnel, for as long as the command runs. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "cli/announce.h"
#include "cli/cli.h"
#include "cli/outcome.h"
#include "client/present/tunnel.h"
#include "client/tunnel/tunnel.h"
#include "protocol/destination.h"

struct forward {
	struct cli *cli;
	struct local_port port;
	bool has_port, was_ready;
};

static volatile sig_atomic_t interruption;
static int stop_fd = -1;

static void note_interruption(int number)
{
	int saved = errno;

	interruption = number;
	eventfd_write(stop_fd, 1);
	errno = saved;
}

/* A second signal has its usual effect. ssh ends its ProxyCommand with a hangup. */
static bool catch_interruptions(struct error *err)
{
	struct sigaction action = {.sa_handler = note_interruption, .sa_flags = (int)SA_RESETHAND};
	struct sigaction hangup;

	stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (stop_fd < 0)
		return failure(err, REASON_FAILED, "Can't start: %s.", strerror(errno));
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
	return true;
}

static void on_event(void *context UNUSED, const struct run_follower *follower,
                     const struct run_event *event)
{
	if (event->type == RUN_EVENT_REQUEST)
		announce_request(follower, event, true);
}

static void on_ready(void *context, const json_t *run, int64_t closes_at)
{
	struct forward *forward = context;
	const json_t *params = forward->cli->params;

	forward->was_ready = true;
	if (!forward->has_port)
		return;

	json_t *ready = json_pack("{ss ss si}", "event", "ready", "address", "127.0.0.1", "port",
	                          forward->port.number);

	set_text(ready, "vm", field_text(run, "vm"));
	set_text(ready, "destination", field_text(params, "destination"));
	set_int(ready, "run", field_int(run, "id", 0));
	set_text(ready, "approval", field_text(run, "approval"));
	set_time(ready, "closes_at", closes_at);
	if (forward->cli->json) {
		print_json(ready);
	} else {
		say_about(ready, "Listening on {address}:{port}, for {destination} through {vm}.");
		notice("Only you can use it. It closes in %s, or on Ctrl-C.",
		       duration_format(field_int(run, "timeout_seconds", 0) * 1000).text);
	}
	output_flush();
	json_decref(ready);
}

static void on_trouble(void *context UNUSED, const char *sentence)
{
	warning("%s", sentence);
}

/* From here on, whatever else is printed goes to standard error. */
static bool take_standard_streams(struct tunnel_plan *plan, struct error *err)
{
	plan->in = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	plan->out = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (plan->in < 0 || plan->out < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		return failure(err, REASON_FAILED, "Can't use standard input and output: %s.",
		               strerror(errno));
	return true;
}

static bool check_arguments(struct cli *cli, int64_t port)
{
	struct destination destination;

	if (!destination_parse(cli_text(cli, "HOST:PORT"), &destination, &cli->error))
		return false;
	if (!cli_at_most_one(cli, (const char *const[]){"--port", "--stdio", NULL}))
		return false;
	if (!cli_text(cli, "--port") && !cli_text(cli, "--stdio"))
		return cli_invalid(cli, "Give --port N to listen on this host (0 picks a free "
		                        "port), or --stdio for one connection.");
	if (port > UINT16_MAX)
		return cli_invalid(cli, "--port must be from 0 to %d.", UINT16_MAX);
	if (!cli_text(cli, "--why"))
		return cli_invalid(cli, "A tunnel needs a reason, for its approver. Give one with "
		                        "--why.");
	return true;
}

static void present_result(const struct forward *forward, const json_t *run)
{
	struct cli *cli = forward->cli;

	cli->exit_code = interruption ? 128 + interruption : outcome_exit_code(run, false, 0);
	if (cli->json) {
		print_json(run);
		return;
	}
	outcome_explain(run, NULL);
	if (!forward->has_port || !forward->was_ready)
		return;

	struct buf traffic = {0};

	format_traffic(&traffic, run, "tunnel");
	notice("Closed after %s.", buf_str(&traffic));
	buf_free(&traffic);
}

static bool run_forward(struct cli *cli)
{
	int64_t port = field_int(cli->params, "port", 0);
	struct forward forward = {.cli = cli, .has_port = !cli_text(cli, "--stdio")};
	struct tunnel_plan plan = {
		.params = cli->params,
		.port = forward.has_port ? &forward.port : NULL,
		.hooks = {on_event, on_ready, on_trouble, NULL, &forward},
	};

	/* The local end is no business of the service's. */
	json_object_del(cli->params, "port");
	if (!forward.has_port && !take_standard_streams(&plan, &cli->error))
		return false;
	if (!check_arguments(cli, port))
		return false;
	if (!cli_connect(cli))
		return false;
	if (!catch_interruptions(&cli->error))
		return false;
	if (forward.has_port && !local_port_reserve(&forward.port, (int)port, &cli->error))
		return false;
	plan.client = cli->client;
	plan.stop_fd = stop_fd;

	json_t *run = tunnel_run(&plan, &cli->error);

	if (!run)
		return false;
	present_result(&forward, run);
	json_decref(run);
	return true;
}

static const struct argument options[] = {
	{"--port", "N", ARG_NUMBER, "port",
         .help = "Listen on this port of localhost; 0 picks a free one"},
	{"--stdio", NULL, ARG_FLAG, .help = "Carry one connection on standard input and output"},
	{"--why", "TEXT", ARG_TEXT, "why", .help = "Your reason, for the approver and the record"},
	{"--for", "TIME", ARG_SECONDS, "seconds",
         .help = "How long it stays open, such as 10m; the default is forward_seconds"},
	{TICKET_OPTION},
	{"--break-glass", NULL, ARG_FLAG, "break_glass",
         .help = "For an admin: go ahead without approval, to be reviewed later"},
	{0},
};

const struct command forward_commands[] = {
	{
		.name = "forward",
		.summary = "Reach a port through a VM, after approval and for a limited time",
		.details = "The VM looks HOST up and connects to it. The command waits for the "
			   "approval, and then stays until the time is over or you press Ctrl-C. "
			   "Only you can use the local port. The record has the number of "
			   "connections and bytes, and none of their content.",
		.example = "forward db1 localhost:5432 --port 15432 --why 'find the stuck query'\n"
			   "forward web1 '[::1]:6379' --stdio --for 5m --why 'check the cache'",
		.operands = {{"VM", .param = "name", .complete = COMPLETE_VM},
                             {"HOST:PORT", .param = "destination"}},
		.options = {options},
		.run = run_forward,
		.request = "forward",
	},
	{0},
};
