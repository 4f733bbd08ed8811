# shellcheck shell=sh disable=SC2154
# Prints the proxy's log, and then what the firewall has noted, as a line of JSON.
cat "$dir/denials.old" "$dir/denials" 2>/dev/null
if [ "$pid" != 0 ] && [ -e "$dir/attached" ] && open_namespaces; then
	inside nft -j list table inet sandboxvm
fi
exit 0
