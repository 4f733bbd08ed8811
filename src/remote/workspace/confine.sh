# shellcheck shell=sh disable=SC2154
# Makes $path absolute and free of links, or exits if it leads out of $root. What is missing of it
# may be created, so that part can't have "..". kinds/file/scripts.c explains the exit codes.
case $path in /*) ;; *) path=$root/$path ;; esac
missing=
while [ -n "$path" ] && [ ! -e "$path" ] && [ ! -L "$path" ]; do
	missing=/${path##*/}$missing
	path=${path%/*}
done
case $missing/ in */../*) exit 87 ;; esac
path=$(readlink -f "${path:-/}" && echo .) || exit 87
path=${path%??}$missing
case $path in "$root" | "$root"/*) ;; *) exit 87 ;; esac
