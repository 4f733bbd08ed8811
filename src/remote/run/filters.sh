# shellcheck shell=sh disable=SC2154
# Waits for output that is still on its way when a job's shell has ended, as after
# `exec > >(tee log)`. ssh waits for every process that holds the job's outputs. We wait in that way
# for filters, and give other background processes only a moment.
#
# Descriptors 3 and 4 are the job's outputs. The script that uses this defines sv_find_leftovers,
# which sets sv_live to the job's remaining processes.

sv_read_status() {
	sv_parent=0 sv_ignored=0 sv_switches=0
	while read -r sv_key sv_value; do
		case $sv_key in
		PPid:) sv_parent=$sv_value ;;
		SigIgn:) sv_ignored=$sv_value ;;
		voluntary_ctxt_switches:) sv_switches=$sv_value ;;
		esac
	done <"/proc/$1/status"
}

# A filter reads a pipe that the job's shell wrote to. What a filter starts is part of it.
sv_is_filter() {
	sv_read_status "$1"
	case "$sv_live " in *" $sv_parent "*)
		sv_is_filter "$sv_parent"
		return
		;;
	esac
	# Started with &, a process ignores INT and QUIT. Then only a named pipe counts.
	case $sv_ignored in *[67ef])
		[ -p "/proc/$1/fd/0" ] && [ -p "$(readlink "/proc/$1/fd/0")" ]
		return
		;;
	esac
	# In a sandbox, the job's own input is a pipe.
	# shellcheck disable=SC3013
	[ "/proc/$1/fd/0" -ef /proc/self/fd/0 ] && return 1
	# We can't see what sudo reads, so the job's text decides.
	if [ -r "/proc/$1/fd" ]; then [ -p "/proc/$1/fd/0" ]; else [ -n "$sv_substitutes" ]; fi
}

# When in doubt, the answer is yes.
sv_holds_output() {
	for sv_fd in "/proc/$1"/fd/*; do
		# shellcheck disable=SC3013
		if [ ! -e "$sv_fd" ] || [ "$sv_fd" -ef /proc/self/fd/3 ] || [ "$sv_fd" -ef /proc/self/fd/4 ]; then
			return 0
		fi
	done
	return 1
}

# Sets sv_held if the outputs are still open, sv_working if a filter has something to do, and
# sv_signs to a text that changes whenever a filter has run.
sv_look() {
	sv_held='' sv_working='' sv_signs=''
	sv_find_leftovers
	for sv_id in $sv_live; do
		sv_holds_output "$sv_id" && sv_held=yes
		sv_is_filter "$sv_id" || continue
		sv_read_status "$sv_id"
		sv_signs="$sv_signs $sv_id:$sv_switches"
		# One that waits for more input is kept open by a background process.
		sv_value=
		read -r sv_value <"/proc/$sv_id/wchan"
		case $sv_value in *pipe_read | pipe_wait | do_wait) ;; *) sv_working=yes ;; esac
	done
}

# Fails if background processes still hold the outputs.
sv_await_filters() {
	sv_idle=0 sv_pause=0.005 sv_signs=
	while [ $sv_idle -lt 5 ]; do
		sv_earlier=$sv_signs
		sv_look
		[ -n "$sv_held" ] || return 0
		sv_idle=$((sv_idle + 1))
		if [ -n "$sv_working" ] || [ "$sv_signs" != "$sv_earlier" ]; then sv_idle=0; fi
		sleep $sv_pause || sleep 1
		sv_pause=0.1
	done
	return 1
}
