# shellcheck shell=sh disable=SC2154
# Prints $path, or with $is_part leaves that to read_part.sh. scripts.c explains the exit codes.
if [ ! -e "$path" ]; then
	# A file in a directory that we may not enter looks just like a missing one.
	while [ ! -e "$path" ] && [ "$path" != "${path%/*}" ]; do path=${path%/*}; done
	[ -d "$path" ] && [ ! -x "$path" ] && exit 83
	exit 80
fi
[ -d "$path" ] && exit 81
[ -f "$path" ] || exit 82
[ -r "$path" ] || exit 83
[ -n "$is_part" ] || cat <"$path"
