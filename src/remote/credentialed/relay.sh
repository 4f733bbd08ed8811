# shellcheck shell=sh
# Stands in for git-remote-https in the agent's git, and passes its requests to broker.sh. It has
# no secret. SANDBOXVM_URLS holds patterns of what the broker serves.
set -f
served=
for pattern in $SANDBOXVM_URLS; do
	# shellcheck disable=SC2254
	case $2 in $pattern) served=yes ;; esac
done
[ -n "$served" ] || exec "$SANDBOXVM_GIT_CORE/git-remote-https" "$@"

while read -r command && [ -n "$command" ]; do
	case $command in
	capabilities) printf 'stateless-connect\n\n' ;;
	'stateless-connect git-upload-pack')
		exec 3<&0 5<"$SANDBOXVM_BROKER/answers" 4>"$SANDBOXVM_BROKER/requests"
		printf '%s\n' "$2" >&4
		cat <&3 >&4 &
		exec 4>&-
		cat <&5
		kill $! 2>/dev/null
		exit 0
		;;
	*)
		echo "fatal: the credential is for reading only" >&2
		exit 1
		;;
	esac
done
