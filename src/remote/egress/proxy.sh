# shellcheck shell=sh disable=SC2154
# The proxy. In the container's namespace, dnsmasq answers every name with one address, where a
# relay hands each connection to a Unix socket. Outside, HAProxy takes it from there, judges it by
# the name that it asks for, and looks that name up itself.
#
# network.c sets these first: allowed, also_allowed and blocked (regular expressions over
# HOST:PORT), opened (the hosts whose TLS ends at the proxy) and injected (lines of HOST HEADER).
# The headers' values are in secrets, a line each, and go only through a pipe into HAProxy's
# environment.

# $1 is the directory that the process is confined to, and $2 a second place for its log.
common_config() {
	echo "global
	maxconn 256
	nbthread 1
	log stdout len 400 format raw local0
	${2:+log $2 len 400 format raw local0}"
	[ -n "$rootless" ] || echo "chroot $1
	uid 65534
	gid 65534"
	echo "defaults
	timeout connect 15s
	timeout client 1h
	timeout server 1h
	timeout http-request 30s"
}

relay_config() {
	common_config sockets
	sockets=/
	[ -z "$rootless" ] || sockets=sockets/
	echo "listen relay
	bind $proxy_address:$proxy_port
	tcp-request inspect-delay 10s
	tcp-request content accept if { req.ssl_hello_type 1 } || HTTP
	${opened:+use-server opened if { req.ssl_sni -i $opened \} { dst_port 443 \}}
	use-server tls if { req.ssl_hello_type 1 }
	use-server plain if HTTP
	server other unix@${sockets}tls send-proxy
	server tls unix@${sockets}tls send-proxy weight 0
	server plain unix@${sockets}plain send-proxy weight 0
	server opened unix@${sockets}opened send-proxy weight 0"
}

# Sets txn.denied to the first cause that applies, or else the destination. $1 starts each rule,
# and $2 fetches the name that was asked for. HAProxy would find IPv4 addresses in IPv6 ranges too.
judging_rules() {
	deny="$1 set-var(txn.denied,ifnotset)"
	undecided="!{ var(txn.denied) -m found }"
	echo "log global
	option dontlog-normal
	log-format '%Ts %[var(txn.denied)] %[var(txn.port)] %[var(txn.host),json]'
	$1 set-var(txn.port) dst_port
	$1 set-var(txn.host) $2,lower,regsub([.]\$,)
	$1 set-var-fmt(txn.asked) %[var(txn.host)]:%[var(txn.port)]
	$deny str(no_host_name) unless { var(txn.host) -m reg '^([a-z0-9_-]+[.])*[a-z][a-z0-9-]*\$' }
	$deny str(blocked) if { var(txn.asked) -m reg -f blocked }
	$deny str(not_allowed) unless { var(txn.asked) -m reg -f allowed }
	${https_only:+$deny str(https_only) unless { dst_port $https_ports \}}
	$1 do-resolve(txn.address,vm,ipv4) var(txn.host) if $undecided
	$deny str(unresolved) unless { var(txn.address) -m found }
	$deny str(private_address) if { var(txn.address) -m ip -f closed4 }
	$deny str(private_address) if { var(txn.address) -m sub : } { var(txn.address) -m ip -f closed6 }
	$1 set-dst var(txn.address) if $undecided
	$1 set-log-level silent if $undecided"
}

http_refusal() {
	printf '%s "%s" %s\n' 'http-request deny content-type text/plain lf-string' \
		'sandboxvm: the egress policy denied this request (%[var(txn.denied)]).\n' \
		'if { var(txn.denied) -m found }'
}

injection_rules() {
	count=0
	printf '%s\n' "$injected" | while read -r host header; do
		printf '%s\n' "http-request set-header $header %[env(SECRET_$((count += 1)))] \
if { var(txn.host) -m str $host }"
	done
}

proxy_config() {
	common_config empty fd@3
	echo "resolvers vm
	parse-resolv-conf
	accepted_payload_size 4096
	listen tls
	bind unix@sockets/tls mode 666 accept-proxy
	tcp-request inspect-delay 10s"
	# Only a condition waits for the first bytes.
	echo "tcp-request content set-var(txn.greeted) bool(1) if { req.ssl_sni -m found }"
	judging_rules "tcp-request content" req.ssl_sni
	echo "tcp-request content reject if { var(txn.denied) -m found }
	server asked 0.0.0.0:0
	listen plain
	mode http
	bind unix@sockets/plain mode 666 accept-proxy
	option http-server-close
	${https_only:+http-request set-var(txn.denied) str(https_only)}
	http-request set-var(txn.denied,ifnotset) str(method) if { method CONNECT }"
	judging_rules http-request 'req.hdr(host),field(1,:)'
	http_refusal
	echo "server asked 0.0.0.0:0"
	[ -n "$opened" ] || return 0
	# TRACE would send the secret back.
	echo "listen opened
	mode http
	bind unix@sockets/opened mode 666 accept-proxy ssl crt hosts.pem alpn http/1.1
	http-request set-var(txn.sni) ssl_fc_sni,lower
	http-request set-var(txn.denied) str(method) if { method -i TRACE TRACK CONNECT }
	http-request set-var(txn.denied) str(host_mismatch) unless \
{ req.hdr(host),field(1,:),lower,strcmp(txn.sni) eq 0 } { req.hdr_cnt(host) eq 1 }"
	judging_rules http-request ssl_fc_sni
	http_refusal
	echo "http-request set-header Host %[var(txn.host)]
	$(injection_rules)
	server asked 0.0.0.0:0 ssl verify required ca-file @system-ca sni var(txn.host) no-ssl-reuse"
}

# The authority is this container's alone, and lasts until the VM restarts.
make_certificates() {
	new_key="-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
	printf '%s\n' '[req]' distinguished_name=req '[authority]' \
		basicConstraints=critical,CA:true keyUsage=critical,keyCertSign \
		subjectKeyIdentifier=hash '[hosts]' extendedKeyUsage=serverAuth \
		authorityKeyIdentifier=keyid >openssl.conf
	names=
	for host in $opened; do names=$names${names:+,}DNS:$host; done
	echo "subjectAltName=$names" >>openssl.conf
	# shellcheck disable=SC2086
	[ -s ca.pem ] || openssl req -config openssl.conf -x509 $new_key -days 3650 \
		-extensions authority -subj '/CN=sandboxvm egress authority' -keyout ca.key \
		-out ca.pem || return
	# shellcheck disable=SC2086
	openssl req -config openssl.conf $new_key -subj '/CN=sandboxvm egress' \
		-keyout hosts.pem.key | openssl x509 -req -CA ca.pem -CAkey ca.key -CAcreateserial \
		-days 3650 -extfile openssl.conf -extensions hosts -out hosts.pem
}

# Runs inside the container, so that no link that it made can lead to a file of the VM. The programs
# there may never end.
trust_authority() {
	# shellcheck disable=SC2016
	within=30 pm exec -i -u 0 "$container" /bin/sh -c '
		umask 022
		mark="# sandboxvm egress"
		mkdir -p /etc/ssl/certs && cat >/etc/ssl/sandboxvm-egress.pem || exit
		: >>/etc/ssl/certs/ca-certificates.crt
		for bundle in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt \
			/etc/ssl/ca-bundle.pem /etc/ssl/cert.pem; do
			[ -f $bundle ] && others=$(sed "/^$mark/,/^-----END/d" $bundle) || continue
			printf "%s\n" "$others" "$mark" | cat - /etc/ssl/sandboxvm-egress.pem >$bundle
		done' <ca.pem 6<&- 8<&- 9<&-
}

# For the keeper. No helper detaches, so that all stay in its group. The log is two short files.
# HAProxy also writes it to the pipe unreported, which keeps what fits until a command ends.
# shellcheck disable=SC2016
start_helpers='
	enter="nsenter ${rootless:+--user=/proc/self/fd/8 --preserve-credentials} --net=/proc/self/fd/9"
	(
		count=0
		while IFS= read -r secret; do
			export "SECRET_$((count += 1))=$secret"
		done
		exec haproxy -db -f proxy.conf 3<>unreported 7<&- 8<&- 9<&-
	) <&7 2>>errors | (
		exec >/dev/null 2>&1 7<&- 8<&- 9<&-
		count=0
		[ ! -f denials ] || count=$(wc -l <denials)
		while IFS= read -r line; do
			[ $((count += 1)) -le 500 ] || { mv denials denials.old; count=1; }
			printf "%s\n" "$line" >>denials
		done
	) &
	proxy=$!
	exec 7<&-
	$enter haproxy -db -f relay.conf >/dev/null 2>>errors &
	relay=$!
	$enter dnsmasq --keep-in-foreground --conf-file=/dev/null --pid-file= --no-resolv --no-hosts \
		--log-facility=/dev/null --bind-interfaces --listen-address=$proxy_address \
		--port=$dns_port --address=/#/$proxy_address --local=/#/ ${rootless:+--no-daemon} \
		>/dev/null 2>>errors &
	dns=$!
	note $proxy; note $relay; note $dns
	until [ -S sockets/plain ] &&
		[ "$($enter ss -Hlnt src $proxy_address | wc -l)" -ge 2 ]; do
		{ kill -0 $proxy && kill -0 $relay && kill -0 $dns; } 2>/dev/null ||
			{ tail -n 3 errors; kill -s KILL 0; }
		sleep 0.02
	done'

attach_proxy() {
	rm -rf sockets errors unreported
	mkdir -p sockets empty && chmod 755 sockets && mkfifo unreported || exit
	if [ -n "$opened" ]; then
		said=$(make_certificates 2>&1 </dev/null) || give_up "no certificate was made: $said"
	fi
	printf '%s\n' "$allowed" "$also_allowed" >allowed && printf '%s\n' "$blocked" >blocked || exit
	# shellcheck disable=SC2086
	printf '%s\n' $closed4 >closed4 && printf '%s\n' $closed6 >closed6 || exit
	relay_config >relay.conf && proxy_config >proxy.conf || exit
	set_firewall
	printf '%s\n' "address replace $proxy_address/32 dev lo" \
		"route replace default dev lo src $proxy_address" | inside ip -batch - ||
		give_up "the proxy's address could not be set"
	export proxy_address dns_port
	printf %s "$secrets" | keep "$start_helpers" 7<&0 || exit
	[ -z "$opened" ] || trust_authority ||
		give_up "the proxy's certificate could not be installed in it"
}
