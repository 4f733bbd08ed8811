#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/process.h"
#include "base/text.h"
#include "cli/complete.h"
#include "cli/help.h"
#include "cli/output.h"
#include "cli/parse.h"
#include "cli/table.h"
#include "ui/console.h"

/* Otherwise the socket could become standard output. A write to the stand-in fails. */
static void occupy_closed_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
			return;
}

static bool run_command(struct cli *cli)
{
	const struct command *command = cli->command;

	if (command->run)
		return command->run(cli);
	if (command->prepare && !command->prepare(cli))
		return false;
	if (command->is_history)
		return table_history(cli, command->columns, command->when_empty);
	if (command->columns)
		return table_list(cli, command->columns, command->when_empty);
	return cli_request_and_present(cli, NULL);
}

static bool dispatch(struct cli *cli, char *const *words, size_t count)
{
	if (text_equal(words[0], COMPLETE_WORD)) {
		complete_words(cli, words + 1, count - 1);
		return true;
	}
	if (!parse_arguments(cli, words, count))
		return false;
	if (cli->version)
		help_version(cli);
	else if (cli->help)
		help_show(cli);
	else
		return run_command(cli);
	return true;
}

static int report_failure(struct cli *cli)
{
	int code = cli_report_failure(cli);

	if (cli->command && cli->command->passes_exit_code &&
	    (code == EXIT_FAILED || code == EXIT_USAGE))
		return EXIT_EXEC_FAILED;
	return code;
}

static int conclude(struct cli *cli, bool ok)
{
	progress_clear();
	output_flush();
	/* A reader that has seen enough is no fault, and neither is a write that we gave up. */
	if (output_error() == EPIPE || output_error() == EINTR)
		return ok ? cli->exit_code : 128 + SIGPIPE;
	if (ok && output_check(&cli->error))
		return cli->exit_code;

	bool writable = !output_error();
	int code = report_failure(cli);

	output_flush();
	if (writable && output_error())
		complain("%s", cli->error.message);
	return code;
}

/* Loading the console's libraries at start would add a tenth to every short command. */
static int run_console(void)
{
	struct error err;
	char *path = process_find_part(CONSOLE_MODULE, REASON_FAILED, &err);

	if (!path) {
		output_init();
		complain("%s", err.message);
		return EXIT_FAILED;
	}

	void *module = dlopen(path, RTLD_NOW);
	__typeof__(console_main) *run = module ? dlsym(module, "console_main") : NULL;

	free(path);
	if (run)
		return run();
	output_init();
	complain("Can't load the console: %s. Install sandboxvm again.", dlerror());
	return EXIT_FAILED;
}

int main(int argc, char **argv)
{
	struct cli cli = {0};

	json_wipe_on_free();
	occupy_closed_descriptors();
	/* Keys and passwords pass through this process. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){0});
	if (argc < 2)
		return run_console();
	signal(SIGPIPE, SIG_IGN);
	output_init();

	bool ok = dispatch(&cli, argv + 1, (size_t)argc - 1);
	int code = conclude(&cli, ok);

	cli_free(&cli);
	return code;
}
