# shellcheck shell=sh disable=SC2034,SC2154
# Runs on the VM, attached to a sandbox, and acts on the run in there whose mark is $2.

# $1 is stop.sh and $3 the run's user. Ending box_pipe leaves its command running, so another one
# ends that. If it can't, as in a sandbox that is out of processes, the whole sandbox is stopped;
# its next use starts it again.
end_run() {
	(within=10 && box_exec "$3" / '' /bin/sh -c "$1" sh "$2") && return
	# Stopping would lose the work of one that was halted meanwhile.
	! box_is_frozen && box_kill
}

# $1 is resize.sh. run/pump.sh sets rows and columns.
resize_terminal() {
	box_exec '' / '' /bin/sh -c "$1" sh "$2" "$rows" "$columns"
}
