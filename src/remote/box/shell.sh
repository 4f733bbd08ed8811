# shellcheck shell=sh disable=SC2154
# A person's shell in a sandbox. terms.c sets TERM, rows and columns, and sv_line, sv_enter and
# sv_directory as for shell/login.sh. This shell stays as the parent, for its mark.
if ! (eval "$sv_enter") 2>/dev/null; then
	printf "sandboxvm: Can't enter the directory %s.\n" "$sv_directory"
	exit 125
fi
eval "$sv_enter"
stty rows "$rows" cols "$columns" 2>/dev/null
# An image may lack a rare terminal.
if command -v tput >/dev/null && ! tput -T "$TERM" cols >/dev/null 2>&1; then TERM=xterm; fi
export TERM
trap : INT QUIT
if [ -n "$sv_line" ]; then set -- -c "$sv_line"; else set -- -i; fi
if command -v bash >/dev/null; then bash "$@"; else /bin/sh "$@"; fi
exit
