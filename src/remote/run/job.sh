# shellcheck shell=sh disable=SC2034,SC2059,SC2086,SC2104,SC2154,SC3028,SC3045
# The steps that wrapper.c puts together, with values between them, into the line that is one job.
# This file is never sent whole: the build makes each function's body one line, NAME_step. The
# job's shell must hold nothing of ours but $sv_run, and it reads byte by byte, so they are short.
#
# Descriptors: 3 and 4 are the channel's outputs, and the supervisor in wrapper.sh reads 5.
# After deliver.sh, 8 is the guard.

# The login shell gets this as a quoted word. Without a backslash, a ! or a single quote, that reads
# alike in sh, csh and fish. The double spaces tell it from its own output.
bootstrap() {
	set +aeux
	echo sandboxvm  is  ready
	while read -r sv_l; do
		case $sv_l in .) eval "$sv_t"; sv_t=;; *) sv_t=$sv_t$sv_l${IFS#??};; esac
	done
}

# Comes before the bootstrap on a terminal. terminal.sh brings the modes back.
quiet_terminal() {
	sv_modes=$(stty -g) && stty raw -echo -iexten || exit
}

# A line that the connection cut short has no newline, so read fails and nothing runs. The shell's
# last job runs outside the loop, where break and continue mean nothing.
wait_for_job() {
	sv_last=
	while IFS= read -r sv_job; do eval "$sv_job"; done
	eval "$sv_last"
}

restart() {
	echo again >&5
	exit
}

# $sv_job is the mark.
ping() {
	printf '\036%s alive\n' "$sv_job" >&3
}

# $sv_job is the mark.
tell_machine() {
	printf '\036%s answer %s\n' "$sv_job" "$(uname -sm 2>/dev/null)" >&3
}

# $sv_job is the mark.
tell_id() {
	printf '\036%s answer %s %s\n' "$sv_job" $$ "$SUDO_ASKPASS" >&3
}

# The same for the shell on a terminal, which leads its session.
tell_session() {
	printf '\036%s answer %s\n' "$sv_job" $$
}

# $sv_delivering is deliver.sh, whose values are set already.
deliver() {
	eval "$sv_delivering"
}

# $sv_job is its size.
read_long_job() {
	sv_job=$(head -c "$sv_job") && eval "$sv_job"
}

define_newline() {
	sv_nl=${IFS#??}
}

check_tools() {
	sv_job=
	for sv_tool in $sv_tools; do command -v "$sv_tool" || sv_job="$sv_job $sv_tool"; done
	[ -z "$sv_job" ] || { echo missing $sv_job >&5; exit; }
	unset sv_tools
	hash -r
}

# Tells the supervisor what it must run after stopping the job: the next two steps.
send_after() {
	printf 'after - %s\n' "$sv_after" >&5
	unset sv_after
}

begin_after() {
	sv_nl=$(echo; echo .)
	sv_nl=${sv_nl%.}
}

run_after() {
	eval "$sv_after_text"
}

describe() {
	echo job -$sv_tag >&5
}

describe_substituting() {
	echo job -$sv_tag substitutes >&5
}

describe_guarded() {
	echo guarded >&5
}

# $sv_job is a terminal's session, which is to end with this job.
describe_session() {
	echo session $sv_job >&5
}

# The job that goes with a terminal. It holds the guard, and outlasts `killall sleep`.
keep() {
	exec </dev/null 2>/dev/null 3>&- 4>&- 5>&-
	while sleep 3600 || sleep 1; do :; done
}

# Linux ignores the limit on file locks, but hands it down and shows it to everyone. Unlike a
# variable, it outlasts env -i and a new process title. dash calls it -w.
set_tag() {
	[ ! -e /proc/self/limits ] || { ulimit -S -x $sv_tag || ulimit -S -w $sv_tag; } 2>/dev/null
}

share_guard() {
	exec 9>&5
}

hide_guard() {
	exec 8<&-
}

hand_over() {
	unset sv_job sv_last sv_nl sv_tool sv_tag
	exec </dev/null >&3 2>&4 3>&- 4>&- 5>&-
}

# sudo -n never asks for a password, but honours one that the same shell just gave.
give_password() {
	sudo -A -v </dev/null >/dev/null 2>&1
}

run() {
	eval "$sv_run"
}

# $sv_input is a format for printf.
run_with_input() {
	printf "$sv_input" 2>/dev/null | {
		[ -z "$sv_sudo" ] || sudo -A -v </dev/null >/dev/null 2>&1
		unset sv_input sv_sudo
		eval "$sv_run"
	}
}

# $sv_pumping is pump.sh with its values.
run_with_pump() {
	{
		eval "$sv_pumping"
		exec 6<&0
		sv_pump <&6 6<&- 2>/dev/null 4>&- &
	} | {
		unset sv_pumping
		exec >&3 2>&4 3>&- 4>&- 5>&-
		eval "$sv_run"
	}
}

# A job that is forked has these around it, and leaves the shell waiting for another.
before_fork() {
	exec 2>&5
}

# Only bash knows the id of a subshell.
find_own_id() {
	read -r sv_job 2>/dev/null </proc/self/stat || sv_job=0
}

announce_fork() {
	echo fork $$ "${BASHPID:-${sv_job%% *}}" >&5
}

after_fork() {
	echo child $? >&5
	unset sv_run sv_tag
}

# After each of these, the shell stops waiting and runs $sv_last.
announce_last() {
	echo run $$ >&5
	break
}

# With the present, as Linux gives a process's starting time. That is empty elsewhere.
announce_escalating() {
	echo run $$ "escalates$(cut -d ' ' -f 22 /proc/self/stat 2>/dev/null)" >&5
	break
}

announce_stream() {
	echo stream $$ >&5
	break
}
