# shellcheck shell=sh disable=SC2154
# Gives $path the input as its content, if that has $size bytes. All else about the file ends up as
# after `cat >`. scripts.c sets $overwrite, and explains the exit codes. It follows place.sh, and
# with $is_checked also checks.sh.
find_place || exit

is_whole() {
	[ "$(($(wc -c <"$draft")))" -eq "$size" ]
}

describe() {
	stat -c '%h %u %g %a %C' "$1"
}

# Succeeds only if the draft can stand in for the file in every respect. That takes GNU's tools.
# truncate drops set-id bits and capabilities just as a write would.
copy_attributes() {
	case $(describe "$path") in '1 '*) ;; *) return 1 ;; esac
	chown --reference="$path" "$draft" || return
	cp --attributes-only --preserve=all --preserve=mode,xattr "$path" "$draft" || return
	[ "$(describe "$draft")" = "$(describe "$path")" ] && is_whole || return
	truncate -s "$size" "$draft" && touch "$draft"
}

draft='' old='' is_new=''
trap 'rm -f "$draft" "$old"' EXIT
trap 'exit 86' HUP INT TERM
if [ -e "$path" ]; then
	draft=$(mktemp "$directory.sandboxvm.XXXXXX") || exit 86
	cat >"$draft" || exit 86
else
	# Made as the file itself would be, it gets the same group, mode and ACL.
	is_new=yes
	draft=$(mktemp -u "$directory.sandboxvm.XXXXXX") || exit 86
	(set -C && cat >"$draft") || exit 86
fi
is_whole || exit 86
sync "$draft" 2>/dev/null
[ -z "$is_checked" ] || (check_draft && check_file) || exit

if [ -e "$path" ]; then
	{ copy_attributes && mv -f "$draft" "$path"; } 2>/dev/null && exit 0
	is_whole || exit 86
	[ -r "$name" ] && true >>"$name" || exit 83
	old=$(mktemp "$directory.sandboxvm.old.XXXXXX") || exit 86
	cat "$name" >"$old" || exit 86
	sync "$old" 2>/dev/null
elif [ -n "$is_new" ] && [ ! -L "$name" ] && [ ! -e /sys/fs/selinux/enforce ]; then
	# Not with SELinux, which may choose a new file's label by its name.
	mv -f "$draft" "$path" || exit 86
	exit 0
fi

# Writing in place must not be cut short, so it is done where a stop doesn't reach.
trap - EXIT
setsid=
command -v setsid >/dev/null && setsid=setsid
# shellcheck disable=SC3045
[ -z "$SANDBOXVM_MARK" ] || { ulimit -S -x unlimited || ulimit -S -w unlimited; } 2>/dev/null
unset SANDBOXVM_JOB SANDBOXVM_MARK
code=$($setsid /bin/sh -c "$overwrite" sh "$name" "$path" "$draft" "$old" &)
exit "${code:-90}"
