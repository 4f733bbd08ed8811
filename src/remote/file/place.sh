# shellcheck shell=sh
# Where a write to $path would land. scripts.c explains the exit codes.

# Follows $path if it is a link, and keeps it as $name. Sets $directory. Fails if it can't be written.
find_place() {
	name=$path links=0
	# One at a time, because BusyBox's readlink -f gets a dangling link wrong.
	while [ -L "$path" ]; do
		[ $((links += 1)) -le 40 ] && next=$(readlink "$path" && echo .) || return 84
		case $next in /*) path=${next%??} ;; *) path=${path%/*}/${next%??} ;; esac
	done
	[ -d "$path" ] && return 81
	[ -e "$path" ] && [ ! -f "$path" ] && return 82
	# By its first name, since the kernel may refuse to follow the link.
	[ -e "$path" ] && [ ! -w "$name" ] && return 83
	directory=${path%/*}/
	[ -d "$directory" ] || return 84
	[ -w "$directory" ] || return 85
}

# Prints - unless $name is a link. This needs script/read.sh.
print_destination() {
	if [ "$path" = "$name" ]; then echo -; else printf %s "$path" | as_hex; fi 2>/dev/null
}
