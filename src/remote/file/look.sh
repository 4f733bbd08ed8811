# shellcheck shell=sh disable=SC2154
# Prints $path for a request's diff. It follows script/find.sh and script/read.sh.
read_script start "$path" ''
