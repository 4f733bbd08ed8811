# shellcheck shell=sh disable=SC2154
# Prints the group's containers, images and volumes, and fails unless the list is whole.
pm ps --all --sync --filter "label=$label" --format 'box {{.Names}} {{.State}}' || exit
pm volume ls --filter "name=$prefix" --format 'volume {{.Name}}' || exit
images=$(pm images --format '{{.Repository}}') || exit
for image in $images; do
	case $image in "localhost/$prefix"-*) echo "image ${image#localhost/}" ;; esac
done
echo whole yes
