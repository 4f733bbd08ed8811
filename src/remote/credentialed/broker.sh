# shellcheck shell=sh disable=SC2154,SC2016
# Runs as the credential's user, and carries the requests of the agent's git to a forge: one
# connection at a time, to git-upload-pack only, which can't write. The arguments are the URL,
# token and certificate authority of each forge. If $only_url is set, no other is served.

# Takes a URL and then those arguments. Sets $forge, $token and $authority for it, or fails.
choose() {
	asked=$1
	shift
	[ -z "$only_url" ] || [ "$asked" = "$only_url" ] || return 1
	while [ $# -gt 0 ]; do
		case $asked in "$1"/*)
			forge=$1 token=$2 authority=$HOME/authority.pem
			printf %s "$3" >"$authority" || exit 125
			return 0
			;;
		esac
		shift 3
	done
	return 1
}

# Until it has connected, git's helper would also take commands such as push.
ask() {
	exec 4>&-
	echo stateless-connect git-upload-pack
	read -r _ <connected && exec cat <&5
}

# The token is offered to the forge alone, even after a redirection.
connect() {
	exec 4>&- 5<&-
	[ ! -s "$authority" ] || export GIT_SSL_CAINFO="$authority"
	export FORGE_TOKEN="$token"
	exec git -c protocol.version=2 -c credential.helper= -c "credential.$forge.helper=$supply" \
		remote-https "$url" "$url"
}

answer() {
	exec 5<&- 6>connected
	read -r refusal || exit
	if [ -n "$refusal" ]; then
		echo "fatal: $url doesn't speak version 2 of git's protocol" >&2
		exit
	fi
	echo >&6
	echo >&4
	exec cat >&4
}

# Each connection has its own, since opening a pipe again could hide its end from the reader.
lay_pipes() {
	mkfifo -m 620 requests && mkfifo -m 640 answers && mv -f requests answers "$dir/pipes"
}

serve() {
	exec 2>&3 3>&- 4>"$dir/pipes/answers" 5<"$dir/pipes/requests"
	lay_pipes || exit
	IFS= read -r url <&5 || exit 0
	if ! choose "$url" "$@" || ! is_repository "${url#"$forge"/}"; then
		echo "fatal: the credential is only for a repository's own URL, FORGE/OWNER/NAME" >&2
		exit 0
	fi
	ask | connect | answer &
	exec 4>&- 5<&- 2>/dev/null
	wait
	exit 0
}

supply='!f() { printf "username=x-access-token\npassword=%s\n" "$FORGE_TOKEN"; }; f'
mkfifo connected && lay_pipes || exit 125
echo ready
# A shell that sees its child go in the sweep would say "Killed".
exec 3>&2 2>/dev/null
while (serve "$@"); do :; done
