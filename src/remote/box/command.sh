# shellcheck shell=sh disable=SC2034,SC2086,SC2154,SC2317,SC3045
# Runs the command $sv_run in a sandbox. It follows run/filters.sh, and $1 is the command's mark.
unset n l s
# For file/path.sh.
sandboxvm_start=.

# The engine makes this shell the leader of a session.
sv_find_leftovers() {
	sv_live=
	for sv_id in /proc/[0-9]*; do
		sv_value=
		read -r sv_value <"$sv_id/stat"
		set -- ${sv_value##*) }
		if [ "$1" != Z ] && [ "$4" = $$ ] && [ $sv_id != /proc/$$ ]; then
			sv_live="$sv_live ${sv_id#/proc/}"
		fi
	done
}

# Whether the engine has taken all that the pipes 8 and 9 held. Not every shell can tell.
sv_is_taken() {
	sv_tries=40
	while [ $((sv_tries -= 1)) -gt 0 ]; do
		read -r -t 0 sv_value <&8 || read -r -t 0 sv_value <&9 || return $(($? - 1))
		sleep 0.05
	done
	return 1
}

# The engine closes the outputs when we exit, and SIGPIPE would end a background job that prints.
sv_discard_later_output() {
	sv_delay=0
	sv_is_taken || sv_delay=30
	for sv_fd in 8 9; do
		(sleep $sv_delay && exec cat <&$sv_fd) >/dev/null 3>&- &
	done
}

exec 3>&2 2>/dev/null
export PAGER=cat GIT_PAGER=cat GIT_TERMINAL_PROMPT=0
# stop.sh finds this shell by its argument, and daemons by the variable or by the limit on
# file locks. Linux ignores that limit, but keeps it through a change of user or environment.
export SANDBOXVM_MARK="$1"
sv_tag=$((0x4${1#"${1%???????}"}))
ulimit -S -x $sv_tag || ulimit -S -w $sv_tag
(
	exec 2>&3 3>&-
	set --
	eval "$sv_run"
)
sv_code=$?
# A shell that can't fork exits at once, with a code of its own.
trap 'exit $sv_code' EXIT
sv_await_filters 4>&1 || sv_discard_later_output 8</proc/self/fd/1 9</proc/self/fd/3
exit
