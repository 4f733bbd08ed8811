# shellcheck shell=sh disable=SC2154
# For when a script exits: prints the mark on standard error, and then what the proxy has denied
# since this last ran. By then the script has set box and trailer_mark, and defined find_keeper.
drain() {
	if dd if=/dev/null iflag=nonblock; then
		dd if="$1" iflag=nonblock bs=65536 count=1
	else
		timeout 0.1 cat "$1"
	fi
}

report_denials() {
	find_keeper "$box" && [ -p "$keeper_dir/unreported" ] || return 0
	printf '%s' "$trailer_mark"
	drain "$keeper_dir/unreported" | sort -u -k 2 | head -n 64
}

trap '(report_denials) >&2 2>/dev/null' EXIT
