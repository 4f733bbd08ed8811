# shellcheck shell=sh disable=SC2154
# Prints $path for a request's diff, and then what found_read_place reads. It follows place.sh,
# script/find.sh and script/read.sh.
read_script start "$path" ''
find_place
code=$?
echo "$code $(print_destination)"
