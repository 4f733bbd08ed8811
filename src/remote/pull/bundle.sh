# shellcheck shell=sh disable=SC2154
# Prints a line with the commit of $branch, then a bundle of it without what the forge has:
# $base_tip of $base, and $previous if that is set. pull/clone.c explains the exit codes.
has() { git rev-parse --quiet --verify "$1^{commit}" 2>/dev/null; }
export GIT_NO_REPLACE_OBJECTS=1
cd "$path" || exit 71
commit=$(has "refs/heads/$branch") || exit 73
set --
if known=$(has "$base_tip" || has "refs/remotes/origin/$base"); then
	set -- "^$known"
fi
if [ -n "$previous" ]; then
	has "$previous" >/dev/null || exit 75
	git merge-base --is-ancestor "$commit" "$previous" && exit 74
	git merge-base --is-ancestor "$previous" "$commit" || exit 75
	set -- "$@" "^$previous"
fi
new=$(git rev-list -n 1 "$commit" "$@" --) || exit 1
[ -n "$new" ] || exit 74
file=$(mktemp) || exit 1
trap 'rm -f "$file"' EXIT
git bundle create --quiet - "refs/heads/$branch" "$@" >"$file" || exit 1
[ "$(wc -c <"$file")" -le "$most" ] || exit 76
echo "$commit"
cat "$file"
