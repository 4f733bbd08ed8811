# shellcheck shell=sh disable=SC2154
# Makes the container $box run, with the network that egress/attach.sh was given, or exits 125.
# $likely is its state as last seen. If that is frozen, halt.sh comes first.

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

[ "$likely" != frozen ] || renew_network "$box" prune || exit 125
{
	case $likely in
	running) is_up 2>/dev/null ;;
	stopped) start_box 2>/dev/null ;;
	frozen) go_on 3>&2 2>/dev/null ;;
	*) false ;;
	esac || wake
} </dev/null >/dev/null || exit 125
renew_network "$box" || exit 125
