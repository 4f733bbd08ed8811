# shellcheck shell=sh disable=SC2034
# Begins the script that sudo.sh runs.
path=$1
