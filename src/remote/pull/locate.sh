# shellcheck shell=sh disable=SC2154
# Prints the top of the clone that holds $path, or of the only one in $root; then its origin and its
# current branch, a line each. pull/clone.c explains the exit codes.
command -v git >/dev/null || exit 70
if [ -z "$path" ]; then
	path=$(find "$root" -maxdepth 4 \( -name node_modules -o -name '.?*' \) -prune -name .git -print |
		sed 's,/\.git$,,' | sort | awk 'NR == 1 || index($0, top) != 1 { print; top = $0 "/" }')
	[ -n "$path" ] || exit 71
	if [ "$(printf '%s\n' "$path" | wc -l)" -gt 1 ]; then
		printf '%s\n' "$path" | head -n 8 >&2
		exit 72
	fi
fi
cd "$path" 2>/dev/null && top=$(git rev-parse --show-toplevel 2>/dev/null) || exit 71
printf '%s\n' "$top" "$(git config --get remote.origin.url)" "$(git branch --show-current)"
