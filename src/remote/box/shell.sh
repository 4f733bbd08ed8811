# shellcheck shell=sh disable=SC2154
# A person's shell in a sandbox. terminal.c sets TERM, rows and columns. This shell stays as the
# parent, for its mark.
stty rows "$rows" cols "$columns" 2>/dev/null
# An image may lack a rare terminal.
if command -v tput >/dev/null && ! tput -T "$TERM" cols >/dev/null 2>&1; then TERM=xterm; fi
export TERM
trap : INT QUIT
if command -v bash >/dev/null; then bash -i; else /bin/sh -i; fi
exit
