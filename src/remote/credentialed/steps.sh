# shellcheck shell=sh disable=SC2154,SC2016
# Runs on the VM, attached to a workspace. credentialed.c sets these first: mark, the run's random
# name; uid, which is this run's alone; agent; seconds; clean_path; the workspace's directories;
# and the texts of the scripts inside.

# The image's own environment may lead into the agent's directories.
clean="export PATH=$clean_path; "'exec env -i PATH="$PATH" /bin/sh -s -- "$@"'

# Runs standard input as a script of the user $1, with the other arguments.
apart() {
	user=$1
	shift
	box_pipe "$user:$user" / '' /bin/sh -c "$clean" sh "$@"
}

keeper() {
	printf '%s\n' "$keeper_text" | within=15 apart 0 "$1" "$mark" "$uid" "$seconds"
}

# Stopping the workspace ends its processes and frees its /dev just as surely.
sweep() {
	keeper sweep || box_kill
}

finish() {
	sweep </dev/null || exit 125
	exit "$1"
}

# With the run's own group, which alone opens the broker's pipes. The kernel also keeps processes of
# another group from tracing it, and from opening its descriptors through /proc.
as_agent() {
	printf '%s\n' "$agent_text" |
		box_pipe "$agent" "$workspace_root" "$workspace_home" /bin/sh -s "sandboxvm-run-$mark"
}

# In each of these, standard input is the script that holds the secret.
run_cli() {
	keeper prepare || finish 125
	apart "$uid" "$mark" "$@"
	finish $?
}

run_gh() {
	run_cli "$(as_agent 2>/dev/null | head -c 500)"
}

run_git() {
	keeper prepare-git || finish 125
	{
		apart "$uid" "$mark" | {
			read -r _ || finish 125
			as_agent >&3
			finish $?
		}
	} 3>&1
}

# For a run that was stopped.
clean_up() {
	sweep || exit
}
