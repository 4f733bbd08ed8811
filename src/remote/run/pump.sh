# shellcheck shell=sh disable=SC2059,SC2086,SC2154,SC2034
# Turns the channel's input into a job's standard input. It runs in the job's shell, with the
# wrapper's descriptors. wrapper.c sets sv_mark, sv_first and sv_resize.
#
# Each order is a line, and the next is sent only once this one is confirmed. Whatever could block
# is done in the background, so the end of the channel's input, which means stop, is always seen.

sv_confirm() {
	printf '\036%s alive\n' "$sv_mark" >&3
}

sv_copy() {
	dd bs=$sv_data count=1 iflag=fullblock
}

sv_pump() {
	trap '' PIPE
	{ printf "$sv_first"; sv_confirm; } &
	while read -r sv_verb sv_data; do
		wait
		case $sv_verb in
		text) { printf "$sv_data"; sv_confirm; } & ;;
		# The second copy holds the whole portion, however little the job reads.
		bytes) sv_copy | { exec 6<&0; { sv_copy <&6; sv_confirm; } & } ;;
		size) { rows=${sv_data% *} columns=${sv_data#* }; (eval "$sv_resize") >&2 3>&- 5>&-; sv_confirm; } & ;;
		end) exec >/dev/null; sv_confirm & ;;
		esac
	done
	# Holds the job's input open, so that what was cut short doesn't look whole.
	echo stop >&5 && sleep 20
}
