# shellcheck shell=sh disable=SC2034
# Sets pid to the first process of the container $1, or 0, and dir to the place for our files. That
# lies in Podman's own run-time directory for the container, so it goes when the container does.
locate() {
	found=$(pm container inspect --format '{{.State.Pid}} {{.PidFile}}' "$1") || return
	pid=${found%% *}
	dir=${found#* }
	dir=${dir%/*}/egress
	case $dir in /*/egress) ;; *) return 1 ;; esac
}

# Sets keeper_dir to that same place, if the container $1 is connected. This is far quicker than
# asking Podman. A process in a container could take the keeper's name.
find_keeper() {
	# shellcheck disable=SC2013
	for process in $(grep -ls "egress-[o]f-$1" /proc/[0-9]*/cmdline); do
		process=${process%/*}
		keeper_dir=$process/cwd
		# shellcheck disable=SC3013
		[ -O "$process" ] && [ "$process/ns/pid" -ef /proc/self/ns/pid ] && return
	done
	return 1
}

# Holding them open, we can't end up in those of a later process with the same id.
open_namespaces() {
	export rootless=
	[ "$(id -u)" = 0 ] || rootless=yes
	command exec 8<"/proc/$pid/ns/user" 9<"/proc/$pid/ns/net"
}

inside() {
	nsenter ${rootless:+--user=/proc/self/fd/8 --preserve-credentials} \
		--net=/proc/self/fd/9 "$@"
}
