# shellcheck shell=sh disable=SC2154
# Prints a range of $path with margins around it, after a line with the bytes and lines of the first
# margin and the $length. The range begins $tail_lines or $tail_bytes before the end, or else $bytes
# after the byte $first; -1 leaves a value out. A margin has at most $lines_before or $bytes_before,
# and $bytes_after.
lines=0
if [ "$tail_lines" -ge 0 ]; then
	# wc doesn't count a last line that has no newline.
	lines=$(($(tail -n $((tail_lines + lines_before)) <"$path" | wc -l) + 1 - $(tail -c 1 <"$path" | wc -l) - tail_lines))
	[ "$lines" -gt 0 ] || lines=0
	set -- -n $((lines + tail_lines))
elif [ "$tail_bytes" -ge 0 ]; then
	bytes=$(($(tail -c $((tail_bytes + bytes_before)) <"$path" | wc -c) - tail_bytes))
	[ "$bytes" -gt 0 ] || bytes=0
	set -- -c $((bytes + tail_bytes))
else
	set -- -c "+$first"
fi
echo "$bytes $lines $length"
if [ "$length" -lt 0 ]; then
	tail "$@" <"$path"
else
	[ "$lines" -eq 0 ] || bytes=$(tail "$@" <"$path" | head -n "$lines" | wc -c)
	# A pipeline hides tail's status. Above 128 it only means that head had enough.
	{
		code=$({ {
			tail "$@" <"$path"
			echo $? >&4
		} | head -c $((bytes + length + bytes_after)) >&3; } 4>&1)
	} 3>&1 || exit
	[ "$code" -eq 0 ] || [ "$code" -gt 128 ]
fi
