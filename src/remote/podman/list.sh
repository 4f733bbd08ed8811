# shellcheck shell=sh disable=SC2154
# Prints the group's containers, images and volumes, and fails unless the list is whole.
[ -z "$may_be_absent" ] || command -v podman >/dev/null || exec echo whole yes
boxes=$(pm ps --all --sync --filter "label=$label" --format '{{.Names}} {{.State}}') || exit
printf '%s\n' "$boxes" | while read -r name state _; do
	# Podman 4.3 says Up and Paused where later ones say running and paused.
	case $state in Up | running) state=running ;; [Pp]aused) state=frozen ;; *) state=stopped ;; esac
	[ -z "$name" ] || echo "box $name $state"
done
pm volume ls --filter "name=$prefix" --format 'volume {{.Name}}' || exit
images=$(pm images --format '{{.Repository}}') || exit
for image in $images; do
	case $image in "localhost/$prefix"-*) echo "image ${image#localhost/}" ;; esac
done
echo whole yes
