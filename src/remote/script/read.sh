# shellcheck shell=sh disable=SC2154
# Prints a line for each script, which found.c reads: STATE SIZE DIGEST HEX(path) HEX(text).

as_hex() {
	od -A n -v -t x1 | tr -d ' \n'
}

read_script() {
	examine "$@"
	size=0
	[ "$state" != file ] || size=$(($(wc -c <"$file")))
	printf '%s %s %s ' "$state" "$size" "$digest"
	printf %s "$file" | as_hex
	printf ' '
	[ "$state" != file ] || [ "$size" -gt "$most" ] || head -c "$most" <"$file" | as_hex
	echo
} 2>/dev/null
