# shellcheck shell=sh disable=SC2086,SC2154,SC3045
# Runs a job on the terminal of a channel of its own. This shell leads the terminal's session. The
# wrapper on another channel, whose job is the keeper, ends that session.
#
# wrapper.c sets sv_mark and sv_tag as for any job; sv_run, the job; sv_guard, the keeper's id if
# the job needs its guard; and sv_askpass, the keeper's SUDO_ASKPASS if sudo may have a password.
# The job can put a guard's report on descriptor 9, or "failed" or "missing" and a sentence.

sv_report() {
	printf '\036%s %.4000s\n' "$sv_mark" "$*"
}

sv_run_job() {
	exec 9>&1 >&3 3>&-
	if [ -n "$sv_guard" ] && ! { command exec 8<"/proc/$sv_guard/fd/8"; } 2>/dev/null; then
		echo 'failed the guard could not be passed to the terminal through /proc' >&9
		exit
	fi
	unset sv_mark
	eval "$sv_run"
}

[ -z "$sv_askpass" ] || export SUDO_ASKPASS="$sv_askpass"
[ ! -e /proc/self/limits ] || { ulimit -S -x $sv_tag || ulimit -S -w $sv_tag; } 2>/dev/null
# Keys that send a signal reach us too while the job has no process group of its own.
trap : INT QUIT
stty "$sv_modes"
stty iutf8 2>/dev/null
sv_report start
exec 3>&1
{
	trap : INT QUIT
	(sv_run_job)
	echo exit $?
} | {
	trap '' INT QUIT TSTP TTOU
	read -r sv_said
	sv_report "$sv_said"
}
# Never back to the bootstrap's loop, which would run what is typed.
exec sleep 30
