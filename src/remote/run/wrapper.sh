# shellcheck shell=sh disable=SC2034,SC2086,SC2154
# Runs jobs on the VM and proves how each ended. The build drops comments and indentation.
#
# wrapper.c sets these first: sv_mark, the random text that tells our reports from the job's
# output; sv_shell, the shell for the job; sv_wait, the text that makes it wait for the job;
# sv_label, a random text that the job may know.
#
# Descriptors: 3 and 4 are the channel's outputs and 6 is its input. On 5 the job's shell tells
# the supervisor what it is about to do, and a guard what it stopped. End of file on the channel's
# input means stop.

# Tries again in case the job left the stream full and non-blocking.
sv_report() {
	for sv_fd in 4 3; do
		for _ in 1 2 3 4 5; do
			printf '\036%s %.4000s\n' "$sv_mark" "$*" >&$sv_fd && break
			sleep 1
		done
	done
}

# Runs a line that looks at processes, as root if sv_hidden says that it must.
sv_inspect() {
	if [ -n "$sv_hidden" ]; then sudo "${sv_ask:--n}" /bin/sh -c "$1" </dev/null; else eval "$1"; fi
}

# Prints each process as ID,PARENT,GROUP and, on Linux, ,SESSION. Zombies are left out, unless they
# still have threads.
sv_list() {
	if [ -r /proc/self/stat ]; then
		# The id comes from the file's name, since a process can put anything in its own.
		sv_inspect "LC_ALL=C grep -a '' /proc/[0-9]*/stat /dev/null" |
			LC_ALL=C sed -n -e '/) Z\( [-0-9]*\)\{16\} [01] [^)]*$/d' -e \
				's|^/proc/\([0-9]*\)/.*) [A-Za-z] \([0-9]*\) \([0-9]*\) \([0-9]*\) [^)]*$|\1,\2,\3,\4|p'
	else
		sv_inspect 'ps -A -o pid= -o ppid= -o pgid= -o stat=' |
			sed -n 's|^ *\([0-9]*\)  *\([0-9]*\)  *\([0-9]*\)  *[A-Y].*|\1,\2,\3|p'
	fi
}

# A VM may hide the processes of other accounts, as with hidepid. Then init is missing too.
sv_sees_all() {
	for sv_line in $sv_all; do
		case $sv_line in 1,*) return 0 ;; esac
	done
	return 1
}

sv_identify() {
	sv_known=$sv_pid
	if [ -z "$sv_setsid" ]; then
		sv_known="$sv_pid $(grep -l "SANDBOXVM_JOB=$sv_label" /proc/[0-9]*/environ | tr -c 0-9 ' ')"
	fi
	sv_known="$sv_known $sv_session"
}

# Sets sv_live to the job's processes in sv_all: its session, and all that descend from those.
sv_find() {
	sv_live=
	# Without a list, nothing shows that the job is gone.
	[ -n "$sv_all" ] || sv_live=$sv_pid
	sv_before=x
	until [ "$sv_before" = "$sv_live" ]; do
		sv_before=$sv_live
		for sv_line in $sv_all; do
			IFS=,
			set -- $sv_line
			unset IFS
			case " $sv_known $sv_live " in *" $1 "* | *" $2 "* | *" $3 "* | *" ${4:-$3} "*)
				case "$sv_live " in *" $1 "*) ;; *) sv_live="$sv_live $1" ;; esac
				;;
			esac
		done
	done
}

sv_kill() {
	kill "-$1" "-$sv_pid" || kill -s $1 "$sv_pid"
	kill -s $1 $sv_live
	# A shell on a terminal ignores TERM.
	[ -z "$sv_session" ] || kill -s HUP $sv_live
}

# Whether the job's process group has a member, even one that we can't see or signal.
sv_group_lives() {
	case $(LC_ALL=C && kill -0 "-$sv_pid" 2>&1 && echo permitted) in *permitted*) return 0 ;; esac
	return 1
}

# Sets sv_denied if the job used sudo, and sudo won't show us what became of that.
sv_find_to_stop() {
	sv_all=$(sv_list)
	if [ -n "$sv_escalates" ] && [ -z "$sv_denied" ] && ! sv_sees_all; then
		sv_hidden=yes
		sv_all=$(sv_list)
		if ! sv_sees_all; then
			sv_hidden='' sv_denied=yes
			sv_all=$(sv_list)
		fi
	fi
	sv_find
	if ! sv_sees_all && sv_group_lives; then sv_live="$sv_live $sv_pid"; fi
}

# Whether a daemon has left the job's session and its parent. It may be a service that the job
# restarted, so it is not ended. It still has the limit that wrapper.c tagged the job with.
sv_left_daemon() {
	[ -n "$sv_tag" ] || return 1
	sv_tagged=$(sv_inspect "grep -l '^Max file locks  *$sv_tag ' /proc/[0-9]*/limits" | tr -c 0-9 ' ')
	for sv_line in $sv_all; do
		case $sv_tagged in *" ${sv_line%%,*} "*) return 0 ;; esac
	done
	return 1
}

# Whether process $1 is another account's, and began after the job, whose starting time ends
# sv_escalates. Our own orphans may be an earlier job's readers, which start late.
sv_is_new_under_sudo() {
	# shellcheck disable=SC3067
	[ ! -O "/proc/$1" ] && sv_line=$(sv_inspect "cat /proc/$1/stat") || return 1
	set -- ${sv_line##*) }
	! [ "${20}" -lt "${sv_escalates#escalates}" ]
}

# Like sv_left_daemon, for one under sudo, which often resets limits. All that a login starts keeps
# its audit session, and only the login's first process and orphans have a parent outside that.
sv_left_root_daemon() {
	[ -n "$sv_escalates" ] || return 1
	sv_id=$(id -u)
	[ "$sv_id" != 0 ] && [ "$sv_id" = "$(cat /proc/self/loginuid)" ] || return 1
	sv_id=$(cat /proc/self/sessionid)
	sv_tagged=$(sv_inspect "grep -lx $sv_id /proc/[0-9]*/sessionid" | tr -c 0-9 ' ')
	for sv_line in $sv_all; do
		sv_id=${sv_line%%,*} sv_line=${sv_line#*,}
		case $sv_tagged in
		*" ${sv_line%%,*} "*) ;;
		*" $sv_id "*) ! sv_is_new_under_sudo $sv_id || return 0 ;;
		esac
	done
	return 1
}

# Succeeds only once none of the job's processes is left.
sv_stop() {
	sv_denied=
	sv_identify
	for sv_step in TERM 0.01 0.1 0.3 0.6 KILL 0.02 KILL 0.5; do
		case $sv_step in 0*) sleep $sv_step || sleep 1 ;; esac
		sv_find_to_stop
		[ -n "$sv_live" ] || break
		sv_known="$sv_known $sv_live"
		case $sv_step in TERM | KILL)
			sv_kill $sv_step
			# Most shells never used sudo, and the hangup ends what they ran with it.
			[ -z "$sv_session" ] || [ $sv_step = KILL ] || continue
			[ -z "$sv_escalates" ] || sudo "${sv_ask:--n}" kill -s $sv_step ${sv_denied:+-- "-$sv_pid"} $sv_live
			;;
		esac
	done
	# A process that keeps forking and exiting can slip through every list.
	kill -KILL "-$sv_pid"
	[ -z "$sv_live$sv_denied" ] && ! sv_left_daemon && ! sv_left_root_daemon
}

# For filters.sh. The shell that forked the job is not one of them.
sv_find_leftovers() {
	sv_all=$(sv_list)
	sv_find
	sv_all=$sv_live sv_live=
	for sv_id in $sv_all; do
		[ $sv_id = $sv_pid ] || sv_live="$sv_live $sv_id"
	done
}

# Says whether the session's terminal has keys waiting. Only bash can look without taking them.
sv_tell_keys() {
	sv_keys='read'
	if bash --norc -c 'read -t 0' <"/proc/$sv_session/fd/0"; then
		sv_keys=unread
		sleep 0.05
	fi
	printf '\036%s answer %s\n' "$sv_mark" $sv_keys >&3
}

sv_watch() {
	while read -r _; do [ -z "$sv_session" ] || sv_tell_keys; done
	trap '' TERM
	# In the background, because the connection may be gone or stuck.
	printf '\036%s stopping\n' "$sv_mark" >&3 &
	if sv_stop && (eval "$sv_after") </dev/null 3>&- 4>&- 6<&-; then sv_report stopped; else sv_report unstopped; fi
	exit 0
}

# Whether a process is surely no part of the job: not in its session, and without its outputs.
sv_is_foreign() {
	read -r sv_line <"$1/stat" && [ -r "$1/fd" ] || return 1
	case $sv_line in *" $sv_pid "*) return 1 ;; esac
	for sv_fd in "$1"/fd/*; do
		# shellcheck disable=SC3013
		if [ "$sv_fd" -ef /proc/self/fd/3 ] || [ "$sv_fd" -ef /proc/self/fd/4 ]; then
			return 1
		fi
	done
}

# Whether the job that ran as process $1 left nothing that another job could meet. Linux hands
# out ids in order, so all that the job started lie between its own and the newest. When in
# doubt, the answer is no.
sv_left_nothing() {
	[ -n "$sv_setsid" ] && [ -e /proc/1/stat ] && [ "$1" -lt $! ] || return 1
	sv_id=$1
	while :; do
		read -r _ _ _ _ sv_newest </proc/loadavg && [ "$sv_newest" -ge $! ] &&
			[ $((sv_newest - $1)) -le 500 ] || return 1
		[ $sv_id -lt $sv_newest ] || break
		while [ $sv_id -lt $sv_newest ]; do
			sv_id=$((sv_id + 1))
			[ ! -e /proc/$sv_id ] || sv_is_foreign /proc/$sv_id ||
				[ ! -e /proc/$sv_id ] || return 1
		done
	done
	# Some programs leave their output non-blocking.
	for sv_fd in 3 4; do
		{ read -r _ && read -r _ sv_line; } </proc/self/fdinfo/$sv_fd || return 1
		case $sv_line in *[4-7]???) return 1 ;; esac
	done
}

# Keeps the job's outputs open once the channel is closed, or SIGPIPE would end the first background
# process that prints. Until then, what is in those pipes is the server's to read.
sv_report_and_discard() {
	sv_report left $sv_code
	while read -r _; do :; done <&6
	cat <&8 3>&- 4>&- 6<&- 7>&- &
	cat <&9 3>&- 4>&- 6<&- 7>&- &
}

# Reports the end of a job that may have left processes behind.
sv_finish() {
	sv_watch <&6 &
	sv_identify
	sv_await_filters
	kill $!
	wait $! && return
	if [ -z "$sv_held" ]; then
		sv_report exit $sv_code
	elif [ -p /proc/self/fd/3 ] && [ -r /proc/self/fd/3 ]; then
		sv_report_and_discard 8</proc/self/fd/3 9</proc/self/fd/4
	else
		sv_report left $sv_code
	fi
}

# Reads up to a guard's report, or else to a line that ends in $1.
sv_hear_guard() {
	while read -r sv_word sv_said; do
		case $sv_word$sv_said in guard* | *"$1") break ;; esac
	done
}

# For a job with no process left: reads what it wrote last. Succeeds if that is a guard's report.
sv_drain() {
	echo "$sv_mark" >/proc/self/fd/0 && sv_hear_guard "$sv_mark"
	[ "$sv_word" = guard ]
}

# Gives each background process a moment to show what it is after, whether or not it can print.
sv_await_leftovers() {
	# shellcheck disable=SC2317
	sv_holds_output() { :; }
	sv_identify
	if sv_await_filters; then echo settled; else echo unsettled; fi
}

# Like the end of sv_follow. Nothing outlives a guarded job, and a guard's report outranks a status.
sv_end_guarded() {
	if [ $sv_word = child ] && [ ! -e "/proc/$1" ] && sv_left_nothing "$1"; then
		if ! sv_drain; then
			sv_report ready $sv_code
			return 0
		fi
	elif [ $sv_word != guard ]; then
		{ sv_await_leftovers >&9 & } 9>/proc/self/fd/0
		sv_watch <&6 &
		sv_hear_guard settled
		kill $!
		wait $! && return 1
	fi
	if [ "$sv_word" = settled ]; then
		sv_report exit $sv_code
	elif ! sv_stop; then
		if [ "$sv_word" = guard ]; then sv_report unstopped guard "$sv_said"; else sv_report left $sv_code; fi
	elif [ "$sv_word" = guard ] || sv_drain; then
		sv_report stopped guard "$sv_said"
	else
		sv_report swept $sv_code
	fi
	return 1
}

# Follows a job to its end. Succeeds if its shell, which ran it as process $1, can take another.
sv_follow() {
	sv_watch <&6 &
	sv_signal=
	# A shell says something like "Killed" only when a signal ended its child.
	while read -r sv_word sv_code; do
		case $sv_word in status | child | guard) break ;; esac
		sv_signal=yes
	done
	kill $!
	# The watcher outlives that only if it is stopping the job, and then it reports.
	wait $! && return 1
	case $sv_word,$1 in
	child,* | status,) ;;
	guard,*) sv_said=$sv_code sv_code=0 ;;
	# The job may have outlived its shell.
	status,*) sv_stop ;;
	*)
		sv_stop
		return 1
		;;
	esac
	[ -n "$sv_signal" ] && [ "$sv_code" -gt 128 ] && sv_code="$sv_code $(kill -l "$sv_code")"
	if [ -n "$sv_guarded" ]; then
		sv_end_guarded "$1"
	elif [ $sv_word = child ] && sv_left_nothing "$1"; then
		sv_report ready $sv_code
	else
		sv_finish
		return 1
	fi
}

# Follows a job that reads the channel itself, and says when its input has ended.
sv_follow_stream() {
	while read -r sv_word sv_code; do
		case $sv_word in
		stop) sv_watch </dev/null ;;
		status)
			sv_report exit "$sv_code"
			return
			;;
		esac
	done
	sv_stop
}

# Reads what the job's shell and its parent say. Succeeds if a job wants another kind of shell.
sv_supervise() {
	sv_after='' sv_session='' sv_hidden='' sv_tag='' sv_substitutes=''
	while read -r sv_word sv_pid sv_more; do
		sv_escalates=
		case $sv_word in
		after) sv_after=$sv_more ;;
		job) sv_tag=${sv_pid#-} sv_substitutes=$sv_more sv_guarded= ;;
		guarded) sv_guarded=yes ;;
		session) sv_session=$sv_pid ;;
		fork) sv_follow "$sv_more" || break ;;
		run)
			sv_escalates=$sv_more
			sv_follow
			break
			;;
		stream)
			# A stream has no tag, and an earlier job's daemons are none of its own.
			sv_tag=
			(sv_follow_stream)
			break
			;;
		again) return 0 ;;
		*)
			sv_report "$sv_word" $sv_pid $sv_more
			break
			;;
		esac
	done
	return 1
}

sv_start() {
	# As sh, bash keeps quiet about signals.
	# shellcheck disable=SC3040
	[ -z "$BASH_VERSION" ] || set +o posix
	[ -n "$sv_setsid" ] || export SANDBOXVM_JOB="$sv_label"
	(exec $sv_setsid $sv_shell -c "$sv_wait" 5>&1 >/dev/null 2>&1 6<&- 7>&-)
	echo status $?
}

for sv_dir in /usr/local/sbin /usr/sbin /sbin; do
	case :$PATH: in *:$sv_dir:*) ;; *) PATH=$PATH:$sv_dir ;; esac
done
export PATH PAGER=cat SYSTEMD_PAGER=cat GIT_PAGER=cat GIT_TERMINAL_PROMPT=0
unset BASH_ENV ENV
sv_setsid=
command -v setsid >/dev/null && sv_setsid=setsid
{
	sv_report start
	sv_start 2>&1 | sv_supervise
} 3>&1 4>&2 6<&0 >/dev/null 2>&1 || exit 0
