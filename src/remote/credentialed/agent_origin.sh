# shellcheck shell=sh
# Prints the origin of the working directory, or of the only clone in it. gh can't look there.
set -- */.git
[ ! -e .git ] || set -- .git
[ $# -eq 1 ] && [ -e "$1" ] && exec git --git-dir="$1" config --get remote.origin.url
