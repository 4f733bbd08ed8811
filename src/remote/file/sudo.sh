# shellcheck shell=sh disable=SC2154
# Runs $as_root as root, and gives it $path, which was resolved for the account itself.
[ "$(id -u)" -ne 0 ] || exec /bin/sh -c "$as_root" sh "$path"
sudo /bin/sh -c "$as_root" sh "$path"
