# shellcheck shell=sh disable=SC2154
# Removes the stopped container $box if it differs from its image only by what Podman puts there,
# and by the paths that are the arguments.
is_among() {
	sought=$1
	shift
	for other; do [ "$other" != "$sought" ] || return 0; done
	return 1
}

case $(state) in exited*false | created*false) ;; *) exit 0 ;; esac
changes=$(pm container diff "$box") || exit
while read -r _ path; do
	case $path in
	'' | /etc | /etc/* | /dev | /dev/* | /proc | /sys | /run | /run/.containerenv) ;;
	/tmp/.sandboxvm) ;;
	*) is_among "$path" "$@" || exit 0 ;;
	esac
done <<END
$changes
END
pm rm "$box" >/dev/null && echo removed yes
