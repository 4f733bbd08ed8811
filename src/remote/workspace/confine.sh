# shellcheck shell=sh disable=SC2088,SC2154
# Makes $path absolute and free of links, or exits if it leads out of $root. What is missing of it
# may be created, so that part can't have "..". kinds/file/scripts.c explains the exit codes.
case $path in /*) ;; '~/'*) path=$home/${path#??} ;; *) path=$root/$path ;; esac
missing=
while [ -n "$path" ] && [ ! -e "$path" ] && [ ! -L "$path" ]; do
	missing=/${path##*/}$missing
	path=${path%/*}
done
case $missing/ in */../*) exit 87 ;; esac
path=$(readlink -f "${path:-/}" && echo .) || exit 87
path=${path%??}$missing
case $path in "$root" | "$root"/*) ;; *) exit 87 ;; esac

# Exits with the code $too_large if the file has more than $most bytes.
refuse_larger() {
	if [ -f "$path" ] && [ -r "$path" ] && [ "$(($(wc -c <"$path")))" -gt "$most" ]; then
		exit "$too_large"
	fi
}

# Exits unless the file has the line $1 at least $2 times.
require_line() {
	[ -f "$path" ] && [ "$(grep -Fxc -e "$1" "$path")" -ge "$2" ] 2>/dev/null || exit 88
}

make_directory() {
	case $path in */) exit 81 ;; esac
	mkdir -p "${path%/*}/" || exit 89
}
