# shellcheck shell=sh disable=SC2154
# Replaces $path with the input, if that has $size bytes. scripts.c explains the exit codes.
# A link stays a link: the file that it points to is replaced.
if [ -L "$path" ]; then
	path=$(readlink -f "$path" && echo .) || exit 84
	path=${path%??}
fi
[ -d "$path" ] && exit 81
[ -e "$path" ] && [ ! -f "$path" ] && exit 82
[ -e "$path" ] && [ ! -w "$path" ] && exit 83
directory=${path%/*}/
[ -d "$directory" ] || exit 84
[ -w "$directory" ] || exit 85
draft=
trap 'rm -f "$draft"' EXIT
trap 'exit 86' HUP INT TERM
draft=$(mktemp "$directory.sandboxvm.XXXXXX") || exit 86
# Copying first carries the owner and mode over. A new file gets the mode that umask gives.
if [ -e "$path" ]; then
	cp -p --attributes-only "$path" "$draft" 2>/dev/null || cp -p "$path" "$draft" || exit 86
else
	chmod "$(printf %o $((0666 & ~$(umask))))" "$draft" || exit 86
fi
cat >"$draft" || exit 86
[ "$(($(wc -c <"$draft")))" -eq "$size" ] || exit 86
sync "$draft" 2>/dev/null
mv -f "$draft" "$path" || exit 86
