# shellcheck shell=sh disable=SC2154,SC2086,SC2016
# step NAME OUTCOME DETAIL. The outcome is passed, failed, timeout, absent, skipped or missing.
step() {
	began=$now
	tick
	say step "$1 $2 $((now - began)) ${3%%"$newline"*}"
}

try_icmp() {
	find_tool ping || {
		step icmp missing ping
		return
	}
	said=$(within 3 $tool -c 1 -W 1 "$1" 2>&1)
	case $?:$said in
	0:*) step icmp passed "$1 answered" ;;
	*ermitted* | *ermission*) step icmp skipped 'this account may not send pings' ;;
	*) step icmp failed "$1 did not answer" ;;
	esac
}

connect() {
	if has bash; then
		within "$wait_seconds" bash -c 'exec 3<>"/dev/tcp/$0/$1"' "$1" "$port"
	elif has nc && case $(nc -h 2>&1) in *-z*) ;; *) false ;; esac then
		within "$wait_seconds" nc -v -z "$1" "$port"
	elif has curl; then
		said=$(fetch http "$1" "$1" -v)
		case $?:$said in
		*'Connected to'* | *'Established connection'*) ;;
		28:*) return 124 ;;
		*) said=${said#*failed: } && echo "${said%%"$newline"*}" && false ;;
		esac
	elif find_tool nc; then
		within "$wait_seconds" $tool "$1" "$port" -e /bin/sh -c :
	else
		return 127
	fi </dev/null 2>&1
}

# Leaves the one that took the connection in $address.
try_tcp() {
	for address; do
		said=$(connect "$address")
		code=$?
		[ $code = 0 ] && step tcp passed "connected to $(endpoint "$address" "$port")" && return
	done
	case $code in
	124) step tcp timeout "no answer from $(endpoint "$address" "$port")" ;;
	127) step tcp missing 'bash, nc or curl' ;;
	*) step tcp failed "$(endpoint "$address" "$port"): ${said##*: }" ;;
	esac
	return 1
}

# Sets $outcome and $said. "absent" means that nothing like TLS came back.
handshake() {
	outcome=failed
	if has openssl; then
		said=$(s_client "$address" "$host" </dev/null 2>&1)
		case $?:$said in
		*'Server certificate'*'Verify return code: 0 '*)
			outcome=passed said='the certificate is trusted, and matches' ;;
		*'Server certificate'*'Verify return code: '*)
			said=${said#*Verify return code: *\(} && said=${said%%\)*} ;;
		124:*) outcome=absent said='no answer to the handshake' ;;
		*alert*) said=alert${said#*alert} && said=${said%%:*} ;;
		*) outcome=absent said='the answer was not TLS' ;;
		esac
	elif has curl; then
		said=$(fetch https "$address" "$host" -w ' %{time_appconnect}')
		case $?:$said in
		51:* | 60:* | 35:*alert*) said=${said#*) } ;;
		0:*) outcome=passed ;;
		*' 0.000000' | *' 0.000') outcome=absent said='no TLS answer came' ;;
		*) outcome=passed ;;
		esac
		[ $outcome = passed ] && said='the certificate is trusted, and matches'
	else
		outcome=missing said='openssl or curl'
	fi
}

request() {
	printf 'GET / HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n' "$(endpoint "$host" "$port")"
}

first_line() {
	read -r line
	printf '%.200s' "$line"
}

try_http() {
	if has curl; then
		said=$(fetch "$1" "$address" "$host" -w '\nHTTP/ %{http_code}')
		said=${said##*"$newline"}
	elif [ "$1" = https ]; then
		said=$(request | s_client "$address" "$host" -quiet 2>/dev/null | first_line)
	elif has bash; then
		said=$(request | within "$wait_seconds" bash -c \
			'exec 3<>"/dev/tcp/$0/$1"; while read -r l; do echo "$l"; done >&3; read -r l <&3; echo "$l"' \
			"$address" "$port" 2>/dev/null | first_line)
	elif find_tool nc; then
		said=$(request | within "$wait_seconds" $tool "$address" "$port" 2>/dev/null | first_line)
	fi
	set -- $said
	case $1:$2 in
	HTTP/*:[1-4][0-9][0-9]) step http passed "status $2" ;;
	HTTP/*:5[0-9][0-9]) step http failed "status $2" ;;
	*) [ "$protocol" = auto ] && outcome=absent || outcome=failed
		step http $outcome 'no HTTP answer came' ;;
	esac
}

reach() {
	resolve "$host"
	case $? in
	0) step dns passed "$addresses" ;;
	124) step dns timeout "no answer for $host" && return ;;
	127) step dns missing 'getent or nslookup' && return ;;
	*) step dns failed "no address for $host" && return ;;
	esac
	set -- $addresses
	try_icmp "$1"
	try_tcp $1 $2 $3 || return
	scheme=http
	case $protocol in
	tcp | http) step tls skipped "not part of $protocol" ;;
	*) handshake
		[ "$outcome" = absent ] && [ "$protocol" != auto ] && outcome=failed
		step tls $outcome "$said"
		case $outcome:$protocol in
		passed:*) scheme=https ;;
		absent:* | missing:auto) ;;
		*) return ;;
		esac ;;
	esac
	case $protocol in
	tcp | tls) step http skipped "not part of $protocol" ;;
	*) try_http $scheme ;;
	esac
}

case $protocol:$port in
auto:443 | auto:8443) protocol=https ;;
auto:80) protocol=http ;;
auto:465 | auto:636 | auto:993 | auto:995 | auto:5671 | auto:6380) protocol=tls ;;
auto:22 | auto:25 | auto:445 | auto:1433 | auto:3306 | auto:3389 | auto:5432 | auto:6379) protocol=tcp ;;
esac
tick
reach
