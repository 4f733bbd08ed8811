# shellcheck shell=sh disable=SC2154
# What counts as public, and the nftables rules for a container's own network namespace.

# Both come from a range that is reserved for benchmarks, so they hide no real network.
link_net=198.19.255
proxy_address=198.19.254.1
# Above the ports that Linux hands out, and unlike any that a server is likely to want.
proxy_port=61080
dns_port=61053

# Sets closed4 and closed6 to lists of the addresses that can't be reached.
list_closed() {
	closed4="0.0.0.0/8 127.0.0.0/8 198.19.254.0/23 224.0.0.0/3"
	closed6="::/96 ::ffff:0:0/96 fd00::/64 ff00::/8"
	[ -z "$private" ] || return 0
	# The single address is where Azure serves a VM its configuration.
	closed4="$closed4 10.0.0.0/8 100.64.0.0/10 168.63.129.16 169.254.0.0/16 172.16.0.0/12"
	closed4="$closed4 192.0.0.0/24 192.168.0.0/16 198.18.0.0/15"
	# All but global unicast, and the two ranges in that which wrap an IPv4 address.
	closed6="::/3 4000::/2 8000::/1 2001::/32 2002::/16"
	own=$(ip -o address show) && [ -n "$own" ] || return 1
	family=
	set -f
	for word in $own; do
		case $family in
		inet) closed4="$closed4 ${word%/*}" ;;
		inet6) closed6="$closed6 ${word%/*}" ;;
		esac
		family=$word
	done
	set +f
}

with_commas() {
	separator=
	for word; do
		printf '%s%s' "$separator" "$word"
		separator=,
	done
}

# Both sets of rules note what they refuse, for a day, in sets of a fixed size.
begin_rules() {
	echo "table inet sandboxvm
	delete table inet sandboxvm
	table inet sandboxvm {
	set denied4 { type ipv4_addr . inet_proto . inet_service; size 256; timeout 1d; }
	set denied6 { type ipv6_addr . inet_proto . inet_service; size 256; timeout 1d; }
	chain deny {
		meta l4proto { tcp, udp } update @denied4 { ip daddr . meta l4proto . th dport counter }
		meta l4proto { tcp, udp } update @denied6 { ip6 daddr . meta l4proto . th dport counter }
		meta l4proto tcp reject with tcp reset
		reject with icmpx type admin-prohibited
	}"
}

direct_rules() {
	begin_rules
	# shellcheck disable=SC2086
	echo "set closed4 { type ipv4_addr; flags interval; auto-merge;
		elements = { $(with_commas $closed4) }; }
	set closed6 { type ipv6_addr; flags interval; auto-merge;
		elements = { $(with_commas $closed6) }; }
	chain resolve {
		type nat hook output priority -100;
		ip daddr @closed4 meta l4proto { tcp, udp } th dport 53 dnat ip to $link_net.3
	}
	chain disguise {
		type nat hook postrouting priority 100;
		oifname tap0 ip saddr 127.0.0.0/8 masquerade
	}
	chain leave {
		type filter hook output priority 0; policy drop;
		ip daddr $link_net.3 meta l4proto { tcp, udp } th dport 53 accept
		oif lo accept
		icmpv6 type { nd-router-solicit, nd-neighbor-solicit, nd-neighbor-advert } accept
		ip daddr @closed4 goto deny
		ip6 daddr @closed6 goto deny
		${https_only:+$(printf 'tcp dport %s accept\n' $https_ports)
		tcp dport 53 accept
		udp dport 53 accept
		goto deny}
		accept
	}
	}"
}

# The namespace has only its loopback device, so these rules guide traffic but need not hold it.
proxy_rules() {
	begin_rules
	echo "chain divert {
		type nat hook output priority -100;
		meta l4proto { tcp, udp } th dport 53 dnat ip to $proxy_address:$dns_port
		ip daddr $proxy_address meta l4proto tcp dnat ip to $proxy_address:$proxy_port
	}
	chain leave {
		type filter hook output priority 0;
		fib daddr type != local goto deny
	}
	}"
}
