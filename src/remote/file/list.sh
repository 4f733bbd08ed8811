# shellcheck shell=sh disable=SC2154
# Lists at most $most entries of $path that start with $prefix, as protocol/listing.h describes.
# scripts.c explains the exit codes.
if [ ! -e "$path" ]; then
	while [ ! -e "$path" ] && [ "$path" != "${path%/*}" ]; do path=${path%/*}; done
	[ -d "$path" ] && [ ! -x "$path" ] && exit 83
	exit 91
fi
if [ -d "$path" ]; then
	[ -r "$path" ] && cd "$path" 2>/dev/null || exit 83
	set -- ./"$prefix"*
	[ -n "$prefix" ] || set -- ./.* "$@"
else
	cd "${path%/*}/" || exit 83
	set -- "./${path##*/}"
fi

# Calls $1 for each of the other arguments that is to be listed, and counts them all in $total.
each() {
	action=$1 total=0
	shift
	for entry; do
		case $entry in ./. | ./..) continue ;; esac
		# A pattern that matches nothing stands for itself.
		case $entry in *'*') [ -e "$entry" ] || [ -L "$entry" ] || continue ;; esac
		[ $((total += 1)) -gt "$most" ] || "$action"
	done
}

print_name() {
	printf '%s\0' "$entry"
}

print_type() {
	if [ -d "$entry" ]; then printf 'd %s/\n' "$entry"; else printf '%s %s/\n' - "$entry"; fi
}

# Each target takes a process, so only the first get one.
print_link() {
	[ -L "$entry" ] || return 0
	kind=link target=
	[ ! -d "$entry" ] || kind=link-to-directory
	[ $((links += 1)) -gt 200 ] || target=$(readlink "$entry" | tr -d '\n')
	printf '%s %s/%s\n' $kind "$entry" "$target"
}

exec 2>/dev/null
if stat -c %s . >/dev/null && command -v xargs >/dev/null; then
	each print_name "$@" | xargs -0 stat -c '%A %s %Y %U:%G %n/'
else
	each print_type "$@"
fi
links=0
each print_link "$@"
printf '/%s %s\n' "$total" "$PWD"
