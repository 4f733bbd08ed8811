# shellcheck shell=sh disable=SC2034
# Starts every script. Before it, script.c sets $limit and a variable for each filter.
# A script prints lines of a tag, a tab and text, which the operation's reader takes apart.
export LC_ALL=C
PATH=$PATH:/usr/sbin:/sbin
set -f

has() {
	command -v "$1" >/dev/null 2>&1
}

# Sets $tool to a way of running the program, which may be BusyBox's.
find_tool() {
	tool=$1
	has "$1" && return
	tool="busybox $1"
	has busybox && case "$newline$(busybox --list)$newline" in
	*"$newline$1$newline"*) return ;;
	esac
	return 1
}
newline='
'

say() {
	printf '%s\t%.8000s\n' "$1" "$2"
}

# Says each line of the input.
relay() {
	while IFS= read -r line || [ -n "$line" ]; do
		say "$1" "$line"
	done
}

relay_file() {
	if [ -r "$2" ]; then relay "$1" <"$2"; else say unreadable "$2"; fi
}

# Runs a program for at most $1 seconds; 124 means that it took longer.
within() {
	if has timeout; then
		timeout "$@"
	else
		seconds=$1
		shift
		{ "$@" <&3 & } 3<&0
		child=$!
		(sleep "$seconds" && kill "$child") >/dev/null 2>&1 &
		wait "$child" 2>/dev/null
		set -- $? $!
		kill "$2" 2>/dev/null
		(exit "$1")
	fi
	set -- $?
	[ "$1" = 143 ] && return 124
	return "$1"
}

# Hundredths of a second since boot, in $now.
tick() {
	now=0
	[ -r /proc/uptime ] && read -r now _ </proc/uptime && now=${now%.*}${now#*.}
}
