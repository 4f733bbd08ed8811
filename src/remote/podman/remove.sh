# shellcheck shell=sh disable=SC2034,SC2154
# Each removes what has the name $1, if that exists. A failure sets $failed.

# Podman 4.3 needs two tries for a container whose monitor was killed.
remove_box() {
	pm rm --force --ignore "$1" >/dev/null 2>&1 || pm rm --force --ignore "$1" >/dev/null || failed=yes
}

# An image that someone else's container uses only loses our name.
remove_image() {
	pm rmi "localhost/$1" >/dev/null 2>&1 && return
	pm image exists "localhost/$1"
	[ $? -eq 1 ] || pm untag "localhost/$1" "localhost/$1" || failed=yes
}

# Never by force, which would remove the containers that use it.
remove_volume() {
	pm volume exists "$1"
	[ $? -eq 1 ] || pm volume rm "$1" >/dev/null || failed=yes
}

remove_all() {
	for name in $boxes; do remove_box "$name"; done
	for name in $images; do remove_image "$name"; done
	for name in $volumes; do remove_volume "$name"; done
	none_failed
}
