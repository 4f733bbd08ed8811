/* Each script only hands the words to the program, so none of them goes out of date. */
#include <string.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/output.h"

static const char bash_script[] =
#include "cli/completion.bash.inc"
	;

static const char zsh_script[] =
#include "cli/completion.zsh.inc"
	;

static const char fish_script[] =
#include "cli/completion.fish.inc"
	;

static bool run_completion(struct cli *cli)
{
	const char *shell = cli_text(cli, "SHELL");
	const char *script = fish_script;

	if (text_equal(shell, "bash"))
		script = bash_script;
	else if (text_equal(shell, "zsh"))
		script = zsh_script;

	json_t *object = json_pack("{ss ss}", "shell", shell, "script", script);

	if (cli->json)
		print_json(object);
	else
		output_write(STREAM_OUT, script, strlen(script));
	json_decref(object);
	return true;
}

const struct command completion_commands[] = {
	{
		.name = "completion",
		.summary = "Print the completion script for bash, zsh or fish",
		.details = "It completes commands and options, and, while the service runs, VMs, "
			   "tags, "
			   "runs, requests and settings. The package installs all three.",
		.example =
			"completion bash > ~/.local/share/bash-completion/completions/sandboxvm\n"
			"completion fish > ~/.config/fish/completions/sandboxvm.fish",
		.operands = {{"SHELL", "bash|zsh|fish", .type = ARG_CHOICE}},
		.run = run_completion,
	},
	{0},
};
