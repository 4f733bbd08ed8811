# shellcheck shell=sh disable=SC2154
# Gives a running container, which was made without any network, the one that its policy allows.
# All rules go into the container's own network namespace, where it has no power over them, and
# they are in place before there is a way out. So a failure at any step leaves it unconnected.
#
# network.c sets these first: way (none, direct or proxy); private and https_only (yes or empty);
# https_ports; and stamp, which rises with each change of policy.

give_up() {
	detach
	echo "sandboxvm: the sandbox has no network: $*" >&2
	exit 1
}

# Whether process $1 is alive and began at $2, which tells it from a later one with the same id.
is_alive() {
	{ read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 1
	# shellcheck disable=SC2086
	set -- "$2" ${stat##*) }
	[ "$2" != Z ] && [ "$1" = "${21}" ]
}

# Whether the directory $1 is of a container that has this policy, or a later one, in working order.
is_current() {
	{ read -r attached first <"$1/attached"; } 2>/dev/null && [ "$attached" -ge "$stamp" ] &&
		[ -d "/proc/$first" ] && [ -s "$1/helpers" ] || return 1
	while read -r helper born; do
		is_alive "$helper" "$born" || return 1
	done <"$1/helpers"
}

needs_nothing() {
	if find_keeper "$container"; then
		[ "$way" != none ] && is_current "$keeper_dir"
	else
		[ "$way" = none ] || [ "$way" = prune ]
	fi
}

# The first helper is the keeper, whose process group holds them all.
detach() {
	rm -f attached
	[ -s helpers ] || return 0
	read -r keeper _ <helpers
	while read -r helper born; do
		while is_alive "$helper" "$born"; do
			kill -s KILL -- "-$keeper" "$helper" 2>/dev/null
			sleep 0.01
		done
	done <helpers
	rm -f helpers
}

check_container() {
	open_namespaces 2>/dev/null || give_up "it is not running"
	# shellcheck disable=SC3013
	if [ /proc/self/fd/9 -ef /proc/self/ns/net ] || [ /proc/self/fd/9 -ef /proc/1/ns/net ]; then
		give_up "it has no network namespace of its own"
	fi
	while read -r field value; do
		# CAP_NET_ADMIN and CAP_NET_RAW
		if [ "$field" = CapBnd: ] && [ $((0x$value & 0x3000)) != 0 ]; then
			give_up "its capabilities would let it get past a firewall"
		fi
	done <"/proc/$pid/status"
}

# Runs the text $1 in a session that lasts as long as the container. It starts helpers, calls note
# for each, and fails if one does. Its output is read to the end, so all are ready by then.
keep() {
	# shellcheck disable=SC2016
	said=$(setsid sh -c '
		note() {
			read -r stat <"/proc/$1/stat" && set -- "$1" ${stat##*) } &&
				echo "$1 ${21}" >>helpers
		}
		note $$ && eval "$2" || kill -s KILL 0
		echo ready
		exec </dev/null >/dev/null 2>&1 8<&- 9<&-
		tail --pid="$1" -f /dev/null || while [ -d "/proc/$1" ]; do sleep 2; done
		kill -s KILL 0' "egress-of-$container" "$pid" "$1" 2>&1 6<&- &)
	case $said in *ready) ;; *) give_up "a helper did not start: $said" ;; esac
}

set_firewall() {
	said=$("${way}_rules" | inside nft -f - 2>&1) || give_up "its firewall was refused: $said"
}

attach_direct() {
	set_firewall
	export link_net
	# shellcheck disable=SC2016
	keep 'ready=$(slirp4netns --configure --mtu=65520 --cidr="$link_net.0/24" --enable-ipv6 \
		--disable-host-loopback --enable-sandbox --enable-seccomp --ready-fd=3 \
		${rootless:+--userns-path=/proc/self/fd/8} --netns-type=path /proc/self/fd/9 tap0 \
		3>&1 >/dev/null 2>errors & note $!)
		[ "$ready" = 1 ] || ! tail -n 3 errors'
	# Without a resolv.conf, programs ask 127.0.0.1, and the firewall sends that on. IPv6 would
	# set itself up only after seconds, and may be switched off.
	# shellcheck disable=SC2016
	inside sh -c 'echo 1 >/proc/sys/net/ipv4/conf/tap0/route_localnet
		ip route replace default via "$link_net.2"
		printf "%s\n" "address add fd00::100/64 dev tap0 nodad" \
			"route add ::/0 via fd00::2 metric 100" | ip -batch -' 2>/dev/null
}

attach() {
	umask 077
	# shellcheck disable=SC3045
	ulimit -c 0
	locate "$container" && mkdir -p "$dir" && cd "$dir" || exit 2
	# Two commands may be waking it at once.
	exec 6<.
	flock 6 || exit 2
	if [ "$way" = none ] || [ "$pid" = 0 ]; then
		detach
		exit 0
	fi
	is_current . && [ "$first" = "$pid" ] && exit 0
	detach
	[ "$way" != prune ] || exit 0
	check_container
	list_closed || give_up "the VM's own addresses could not be listed"
	"attach_$way"
	echo "$stamp $pid" >attached
}

# Takes the container, and perhaps another way: none, or prune to only take away a network that is
# out of date. The status is 1 if it is left without a network, and 2 if it may still have an old one.
connect_box() (
	container=$1 way=${2:-$way}
	needs_nothing || attach
) </dev/null >/dev/null

renew_network() {
	connect_box "$@"
	[ $? -le 1 ]
}

# For one of many, which a failure must not hold up.
connect_next() {
	# shellcheck disable=SC2034
	connect_box "$@" || failed=yes
}

disconnect_next() {
	connect_next "$1" none
}
