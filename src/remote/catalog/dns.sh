# shellcheck shell=sh disable=SC2154,SC2086
# After a resolver line come its status, cname and address lines.
ask_system() {
	resolve "$host"
	case $? in
	0) say status NOERROR ;;
	124) say status timeout ;;
	127) say missing 'getent or nslookup' ;;
	*) say status none ;;
	esac
	[ -n "$canonical" ] && [ "$canonical" != "${host%.}" ] && say cname "$canonical"
	for address in $addresses; do say address "$address"; done
}

ask_dig() {
	within $((wait_seconds + 1)) dig "@$1" -p "$2" +tries=1 "+time=$(((wait_seconds + 1) / 2))" \
		+search +noall +comments +answer -q "$host" -t A -q "$host" -t AAAA 2>&1 |
		while read -r name _ class type data; do
			case "$class $type $data" in
			'IN CNAME '*) say cname "$data" ;;
			'IN A '* | 'IN AAAA '*) say address "$data" ;;
			*'status: '*) data=${data#*status: } && say status "${data%%,*}" ;;
			*) [ "$name" = ';;' ] && say complaint "$class $type $data" ;;
			esac
		done
}

ask_nslookup() {
	case $($tool --help 2>&1 </dev/null) in
	*BusyBox*) set -- "$host" "$(endpoint "$1" "$2")" ;;
	*) set -- "-port=$2" "$host" "$1" ;;
	esac
	named=false
	within "$wait_seconds" $tool "$@" 2>&1 | while read -r line; do
		case $line in
		*'canonical name = '*) say cname "${line##* }" ;;
		Name:*) named=true && say status NOERROR ;;
		Address*) $named && say address "${line##* }" ;;
		*"find $host"*'No answer') say status NOERROR ;;
		*"can't find"*) say status "${line##* }" ;;
		*) say complaint "$line" ;;
		esac
	done
}

ask() {
	case $1 in
	\[*) server=${1%\]*} && set -- "${server#?}" "${1##*:}" ;;
	*:*:*) set -- "$1" 53 ;;
	*:*) set -- "${1%:*}" "${1#*:}" ;;
	*) set -- "$1" 53 ;;
	esac
	if has dig; then
		ask_dig "$@"
	elif find_tool nslookup; then
		ask_nslookup "$@"
	else
		say missing 'dig or nslookup'
	fi
}

if is_address "$host"; then
	resolvers=system
elif [ -z "$resolvers" ]; then
	resolvers=system
	[ -r /etc/resolv.conf ] && while read -r key value _ || [ -n "$key" ]; do
		[ "$key" = nameserver ] && resolvers=$resolvers,$value
	done </etc/resolv.conf
fi
IFS=,
set -- $resolvers
unset IFS
for resolver in $1 $2 $3 $4 $5; do
	say resolver "$resolver"
	if [ "$resolver" = system ]; then ask_system; else ask "$resolver"; fi
done
