# shellcheck shell=sh disable=SC2034,SC2086,SC2154
# What every script of this engine shares. podman.c sets these first: token, the group's;
# handle_prefix; runtime; gvisor; and perhaps box. The names of the group's containers, images and
# volumes begin with $prefix.
prefix=$handle_prefix$token label=sandboxvm.group=$token within='' failed=''

# Left to itself, gVisor keeps written files in a layer of its own, which a stop throws away.
pm() {
	${within:+timeout -s KILL $within} podman ${runtime:+--runtime "$runtime"} \
		${gvisor:+--runtime-flag overlay2=none} "$@"
}

fail() {
	echo "Error: $*" >&2
	exit 1
}

none_failed() {
	[ -z "$failed" ]
}

state() {
	pm container inspect --format '{{.State.Status}} {{.State.Checkpointed}}' "$box"
}

# gVisor also mounts memory over a /tmp that is empty or missing.
start_box() {
	if [ -n "$gvisor" ]; then
		filler=$(mktemp -d) || return
		mkdir -m 1777 "$filler/tmp" && : >"$filler/tmp/.sandboxvm"
		pm cp "$filler/tmp/.sandboxvm" "$box:/tmp/" 2>/dev/null || pm cp "$filler/tmp" "$box:/"
		rm -r "$filler"
	fi
	pm start "$box"
}

exec_as() {
	exec_words=$1 exec_user=$2 exec_directory=$3 exec_home=$4
	shift 4
	pm $exec_words ${exec_user:+--user "$exec_user"} \
		${exec_directory:+--workdir "$exec_directory"} ${exec_home:+--env "HOME=$exec_home"} \
		"$box" "$@"
}

# engines/engine.h explains the rest.
box_exec() {
	exec_as exec "$@"
}

box_pipe() {
	exec_as 'exec --interactive --detach-keys=' "$@"
}

box_terminal() {
	exec_as '--log-level error exec --interactive --tty --detach-keys=' "$@"
}

box_is_frozen() {
	case $(state) in paused*) ;; *) return 1 ;; esac
}

box_kill() {
	pm stop "$box" >/dev/null && return
	pm container exists "$box"
	[ $? -eq 1 ]
}
