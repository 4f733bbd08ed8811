# shellcheck shell=sh disable=SC2154
# Removes the stopped workspace $box if it differs from its image only by what Podman and we put
# there. recycle.c sets root, home and exports.
case $(state) in exited*false | created*false) ;; *) exit 0 ;; esac
changes=$(pm container diff "$box") || exit
while read -r _ path; do
	case $path in
	'' | /etc | /etc/* | /dev | /dev/* | /proc | /sys | /run | /run/.containerenv) ;;
	/tmp | /tmp/.sandboxvm | /home | /var | /var/lib | "$root" | "$home" | "$exports") ;;
	*) exit 0 ;;
	esac
done <<END
$changes
END
pm rm "$box" >/dev/null && echo removed yes
