# shellcheck shell=sh disable=SC2154
# Succeeds if $program can be found. $sudo is "yes" for a line that runs it as root.
command -v -- "$program" && exit
case $program in */*) exit 1 ;; esac
[ "$sudo" = yes ] || exit 1
for directory in /usr/local/sbin /usr/sbin /sbin; do
	command -v "$directory/$program" && exit
done
exit 1
