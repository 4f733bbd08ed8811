/* Each script only hands the words to the program, so none of them goes out of date. */
#include <string.h>

#include "base/text.h"
#include "cli/complete.h"
#include "cli/output.h"

static const char bash_script[] =
	"# bash completion for sandboxvm\n"
	"_sandboxvm() {\n"
	"    local line=${COMP_LINE:0:COMP_POINT} words candidate before\n"
	"    # COMP_WORDS is also split at = : and @, so split the line again.\n"
	"    read -r -a words <<<\"$line\"\n"
	"    [[ $line == *[[:space:]] ]] && words+=('')\n"
	"    before=${words[-1]%\"$2\"}\n"
	"    COMPREPLY=()\n"
	"    while IFS=$'\\t' read -r candidate _; do\n"
	"        if [[ $candidate == :files ]]; then\n"
	"            compopt -o default\n"
	"        else\n"
	"            COMPREPLY+=(\"${candidate#\"$before\"}\")\n"
	"        fi\n"
	"    done < <(\"${1/#\\~/$HOME}\" " COMPLETE_WORD " \"${words[@]:1}\" 2>/dev/null)\n"
	"}\n"
	"complete -F _sandboxvm sandboxvm\n";

static const char zsh_script[] = "#compdef sandboxvm\n"
				 "_sandboxvm() {\n"
				 "    local line name text\n"
				 "    local -a candidates\n"
				 "    for line in ${(f)\"$(${(Q)~words[1]} " COMPLETE_WORD
				 " \"${(@Q)words[2,CURRENT]}\" 2>/dev/null)\"}; do\n"
				 "        if [[ $line == :files ]]; then\n"
				 "            compset -P '--*='\n"
				 "            _files\n"
				 "            return\n"
				 "        fi\n"
				 "        name=${line%%$'\\t'*} text=${line#*$'\\t'}\n"
				 "        candidates+=(\"${name//:/\\\\:}${text:+:$text}\")\n"
				 "    done\n"
				 "    _describe sandboxvm candidates\n"
				 "}\n"
				 "if [[ $funcstack[1] == _sandboxvm ]]; then\n"
				 "    _sandboxvm \"$@\"\n"
				 "else\n"
				 "    compdef _sandboxvm sandboxvm\n"
				 "fi\n";

static const char fish_script[] = "# fish completion for sandboxvm\n"
				  "function __sandboxvm_complete\n"
				  "    set -l words (commandline -opc)\n"
				  "    set -l word (commandline -ct)\n"
				  "    set -l found (command sandboxvm " COMPLETE_WORD
				  " $words[2..-1] \"$word\" 2>/dev/null)\n"
				  "    if test \"$found\" = :files\n"
				  "        __fish_complete_path \"$word\"\n"
				  "    else\n"
				  "        string join \\n -- $found\n"
				  "    end\n"
				  "end\n"
				  "complete -c sandboxvm -f -a '(__sandboxvm_complete)'\n";

static bool run_completion(struct cli *cli)
{
	const char *shell = cli_text(cli, "SHELL");
	const char *script = text_equal(shell, "bash")  ? bash_script
	                     : text_equal(shell, "zsh") ? zsh_script
	                                                : fish_script;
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
