# shellcheck shell=sh disable=SC2154
# Tries the firewall in a network namespace that ends at once. For each way out, prints "yes" or
# what the VM lacks. It follows the group's own probe, which has found the runtime.
takes_our_rules() {
	printf '%s\n' 'listen probe' 'bind unix@probe' \
		'tcp-request content set-var(txn.probe,ifnotset) int(1)' \
		'server probe unix@probe ssl ca-file @system-ca' | haproxy -c -f /dev/stdin >/dev/null
}

scratch="unshare --net"
[ "$(id -u)" = 0 ] || scratch="unshare --user --map-root-user --net"
for way in direct proxy; do
	lacks=
	programs="haproxy dnsmasq openssl ss"
	[ $way = proxy ] || programs=slirp4netns
	for program in nsenter setsid unshare flock ip nft $programs; do
		command -v "$program" >/dev/null || lacks="$lacks${lacks:+, }$program"
	done
	# The others bring a network stack of their own, which our rules would not see.
	case ${runtime:-$usual} in runc | crun) ;; *) lacks="runc or crun as the runtime" ;; esac
	if [ -n "$lacks" ]; then
		:
	elif ! { list_closed && "${way}_rules" | $scratch nft -f -; }; then
		lacks="nftables in network namespaces"
	elif [ $way = direct ] && ! $scratch ip tuntap add mode tap; then
		lacks="access to /dev/net/tun"
	elif [ $way = proxy ] && ! takes_our_rules; then
		lacks="HAProxy 2.6 or later"
	fi
	ability=proxy
	[ $way = proxy ] || ability=network
	echo "$ability ${lacks:-yes}"
done 2>/dev/null
