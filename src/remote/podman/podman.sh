# shellcheck shell=sh disable=SC2034,SC2086,SC2154
# What every script about sandboxes shares. podman.c sets these first: prefix, with which the names
# of the group's containers, images and volumes begin; label; runtime; gvisor;
# and ulimits.

# Left to itself, gVisor keeps written files in a layer of its own, which a stop throws away.
pm() {
	podman ${runtime:+--runtime "$runtime"} ${gvisor:+--runtime-flag overlay2=none} "$@"
}

fail() {
	echo "Error: $*" >&2
	exit 1
}

# Said in full, since the VM's own defaults may be wider. Package managers and servers need
# these capabilities.
confined="--pull never --label $label --user 0:0 --security-opt no-new-privileges --cap-drop all
--cap-add CHOWN,DAC_OVERRIDE,FOWNER,FSETID,KILL,NET_BIND_SERVICE,SETGID,SETUID
--pid private --ipc private --uts private --http-proxy=false --systemd false --no-healthcheck
--image-volume ignore --log-driver none --stop-timeout 0 --entrypoint /bin/sh"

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

# Takes the arguments of podman run, which must name it $box.
run_box() {
	if [ -n "$gvisor" ]; then
		pm create "$@" && start_box
	else
		pm run --detach "$@"
	fi
}

# From any state. Another command may be waking it at the same moment.
wake() {
	pm ps --sync --filter "name=^$box\$" >/dev/null 2>&1
	case $(state) in
	running*) ;;
	paused*) pm unpause "$box" ;;
	*true) pm container restore "$box" || start_box ;;
	'')
		pm container exists "$box"
		[ $? -ne 1 ] || echo "sandboxvm: the container was lost from the VM, with its files" >&2
		return 1
		;;
	*) start_box ;;
	esac || case $(state) in running*) ;; *) return 1 ;; esac
}

# Far quicker than asking Podman. The brackets keep grep from finding another like itself.
is_up() {
	grep -qs "first-process-[o]f-$box" /proc/[0-9]*/cmdline
}

# Podman 4.3 needs two tries for a container whose monitor was killed.
remove_box() {
	pm rm --force --ignore "$1" >/dev/null 2>&1 || pm rm --force --ignore "$1" >/dev/null || failed=yes
}

# An image that someone else's container uses only loses our name.
remove_image() {
	pm rmi "localhost/$1" >/dev/null 2>&1 && return
	pm image exists "localhost/$1"
	[ $? -eq 1 ] || pm untag "localhost/$1" "localhost/$1" || failed=yes
}

# Never by force, which would remove the containers that use it.
remove_volume() {
	pm volume exists "$1"
	[ $? -eq 1 ] || pm volume rm "$1" >/dev/null || failed=yes
}

failed=
