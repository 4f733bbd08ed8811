# shellcheck shell=sh disable=SC2154,SC2086
resolve_or_exit "$host"
address=${addresses%% *}
say target "$address"
if find_tool ip; then
	$tool route get "$address" 2>&1 | relay route
elif [ "$address" = "${address#*:}" ]; then
	relay_file table /proc/net/route
else
	say missing ip
fi

trace() {
	hops=$(within "$@" "$address" 2>&1)
	[ $? = 124 ] && say unfinished ''
	printf '%s' "$hops" | relay hop
}

if [ "$max_hops" = 0 ]; then
	true
elif has tracepath && ! has traceroute; then
	trace 30 tracepath -n -m "$max_hops"
elif find_tool traceroute; then
	trace 35 $tool -n -q 1 -w 1 -m "$max_hops"
else
	say missing 'traceroute or tracepath'
fi
