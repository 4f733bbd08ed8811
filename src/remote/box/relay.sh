# shellcheck shell=sh disable=SC2154,SC2016
# Joins standard input and output to $port inside a sandbox, with whatever its image has, and ends
# when either side does. Some kinds of nc outstay the server, so that comes last. BusyBox's cat
# won't do: it keeps a pipe locked while it waits for a socket.
if command -v bash >/dev/null; then
	exec bash -c 'exec 3<>"/dev/tcp/127.0.0.1/$0" || exec 3<>"/dev/tcp/::1/$0" || exit 1
		exec 4<&0
		dd bs=65536 <&3 2>/dev/null & reader=$!
		{ dd bs=65536 <&4 >&3; kill $reader; } >/dev/null 2>&1 &
		wait $reader 2>/dev/null
		exit 0' "$port"
elif command -v socat >/dev/null; then
	exec socat -t 0 - "TCP:127.0.0.1:$port"
elif busybox --list 2>/dev/null | grep -qx nc; then
	exec busybox nc 127.0.0.1 "$port"
elif command -v nc >/dev/null; then
	exec nc 127.0.0.1 "$port"
fi
echo "Ingress needs bash, socat or nc in the sandbox. Install one." >&2
exit 127
