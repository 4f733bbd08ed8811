# shellcheck shell=sh disable=SC2154
# The kernel writes addresses in the machine's byte order.
case $(uname -m 2>/dev/null) in
s390* | ppc64 | ppc | sparc*) say big-endian '' ;;
esac
for kind in ${protocol:-tcp udp}; do
	if [ -r "/proc/net/$kind" ]; then say observed ''; else say unreadable "/proc/net/$kind"; fi
	if [ "$kind" = tcp ]; then listening=0A; else listening=07; fi
	for file in "/proc/net/$kind" "/proc/net/${kind}6"; do
		[ -r "$file" ] || continue
		if has grep; then grep ":0000 $listening " "$file"; else relay '' <"$file"; fi |
			while read -r _ address _ state _ _ _ uid _ inode _; do
				[ "$state" = $listening ] && say socket "$kind $address $uid $inode"
			done
	done
done
if has ss; then
	ss -lntupe 2>/dev/null | relay owner
else
	say missing 'ss, so no process is named'
fi
