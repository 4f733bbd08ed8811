# shellcheck shell=sh disable=SC2016,SC2154,SC3013
# Halts the container $box, and lets it go on. Nothing of the image's is run. It follows
# egress/locate.sh.

# Sets status and pid, and holds the container's namespaces open if it has any.
look() {
	pm ps --sync --filter "name=^$box\$" >/dev/null 2>&1
	found=$(pm container inspect --format '{{.State.Status}} {{.State.Pid}}' "$box") || return
	status=${found% *} pid=${found#* }
	[ "$pid" != 0 ] || return 0
	command exec 7<"/proc/$pid/ns/pid" 8<"/proc/$pid/ns/user" 9<"/proc/$pid/ns/net"
}

enter() {
	[ "$(id -u)" = 0 ] || set -- --user=/proc/self/fd/8 --preserve-credentials "$@"
	nsenter "$@"
}

# Process -1 is all of the namespace but its first process. Only in there has a shell no parent.
signal_others() {
	! [ /proc/self/fd/7 -ef /proc/self/ns/pid ] || fail "it has no process namespace of its own"
	enter --pid=/proc/self/fd/7 /bin/sh -c '[ $PPID = 0 ] || exit; kill -s "$1" -- -1; exit 0' sh "$1"
}

# The kernel would go on sending what is queued, and accepting connections. Dropped packets are
# sent again, so connections outlive a short halt. A failure counts only if the sandbox is connected,
# as on a VM without nftables it never is.
filter() {
	! [ /proc/self/fd/9 -ef /proc/self/ns/net ] || return 0
	PATH=$PATH:/usr/sbin:/sbin
	said=$(printf '%s\n' 'table inet sandboxvm_halt' 'delete table inet sandboxvm_halt' "$1" |
		enter --net=/proc/self/fd/9 nft -f - 2>&1) || ! find_keeper "$box"
}

halt_box() (
	pm container exists "$box"
	[ $? -ne 1 ] || exit 0
	look || exit
	[ "$pid" != 0 ] || exit 0
	# Freezing needs root or cgroup v2.
	if [ "$status" != paused ] && ! pm pause "$box" >/dev/null 2>&1; then
		signal_others STOP && kill -s STOP "$pid" || exit
	fi
	filter 'table inet sandboxvm_halt {
		chain arrive { type filter hook input priority -400; policy drop; }
		chain leave { type filter hook output priority -400; policy drop; }
	}' || fail "its processes are halted, but its network could not be cut: $said"
	echo halted yes
)

# Descriptor 3 is for what the user must know.
go_on() (
	look && [ "$pid" != 0 ] || exit
	filter '' || echo "sandboxvm: the sandbox may have no network until it is stopped: $said" >&3
	exec 3>&-
	if [ "$status" = paused ]; then
		pm unpause "$box"
	elif grep -q '^State:.T' "/proc/$pid/status"; then
		signal_others CONT && kill -s CONT "$pid"
	fi
)
