# shellcheck shell=sh disable=SC2154
# Prints what the proxy of the container $box has logged, and then what its firewall has noted.

# In nft's JSON, an entry has the words: concat ADDRESS PROTOCOL PORT expires SECONDS counter packets
# COUNT. It lasts for a day from the last attempt. A rule has no expiry.
list_dropped() {
	inside nft -j list table inet sandboxvm | tr -s '][{}", ' '\n' | grep -vx : |
		while read -r word; do
			case $word in
			concat) read -r address && read -r protocol && read -r port && left= ;;
			expires) read -r left ;;
			packets)
				read -r count
				[ -z "$left" ] ||
					echo "dropped $protocol $port $address $count $((left < 86399 ? 86399 - left : 0))"
				left=
				;;
			esac
		done
}

left=
locate "$box" || exit
cat "$dir/denials.old" "$dir/denials" 2>/dev/null
if [ "$pid" != 0 ] && [ -e "$dir/attached" ] && open_namespaces; then
	list_dropped
fi
exit 0
