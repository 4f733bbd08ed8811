# shellcheck shell=sh disable=SC2154,SC2086,SC2034
# What the operations about another host share.
is_address() {
	case $1 in
	*:*) ;;
	*[!0-9.]*) return 1 ;;
	esac
}

# HOST:PORT, with brackets where they are needed.
endpoint() {
	case $1 in
	*:*) echo "[$1]:$2" ;;
	*) echo "$1:$2" ;;
	esac
}

# Asks as a program on the VM would. Sets $addresses and $canonical; 127 means that nothing can.
resolve() {
	addresses='' canonical=''
	is_address "$1" && addresses=$1 && return
	if has getent; then
		answer=$(within "${wait_seconds:-5}" getent ahosts "$1")
	elif find_tool nslookup; then
		answer=$(within "${wait_seconds:-5}" $tool "$1" 2>/dev/null)
		set -- $?
		case $answer in
		*Name:*) answer=${answer#*Name:} ;;
		*) return "$(($1 == 124 ? 124 : 2))" ;;
		esac
	else
		return 127
	fi || return
	for word in $answer; do
		case $word in
		STREAM | DGRAM | RAW | *:) ;;
		*) if ! is_address "$word"; then
			canonical=${canonical:-$word}
		else
			case " $addresses " in
			*" $word "*) ;;
			*) addresses=${addresses:+$addresses }$word ;;
			esac
		fi ;;
		esac
	done
	[ -n "$addresses" ]
}

# For an operation that can't go on without an address.
resolve_or_exit() {
	resolve "$1" && return
	if [ $? = 127 ]; then say missing 'getent or nslookup'; else say unresolved "$1"; fi
	exit 0
}

# s_client ADDRESS NAME [OPTION]...
s_client() {
	target=$(endpoint "$1" "$port") wanted=${2%.}
	shift 2
	if is_address "$wanted"; then
		set -- -verify_ip "$wanted" "$@"
	else
		set -- -servername "$wanted" -verify_hostname "$wanted" "$@"
	fi
	within "$wait_seconds" openssl s_client -connect "$target" "$@"
}

# fetch SCHEME ADDRESS NAME [OPTION]...: asks for / and keeps nothing of the page.
fetch() {
	url=$1://$(endpoint "$3" "$port")/ target=$(endpoint "$2" "$port")
	shift 3
	curl -q -g -sS --noproxy '*' -m "$wait_seconds" --connect-to "::$target" -o /dev/null \
		--max-filesize 1048576 "$@" "$url" 2>&1
}
