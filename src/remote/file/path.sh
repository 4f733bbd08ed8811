# shellcheck shell=sh disable=SC2088
# Makes $path hold a slash, and never start like an option. A relative one starts at the account's
# home, or at $sandboxvm_start if that is set.
case $path in
/*) ;;
'~/'*) path=${HOME:-.}/${path#??} ;;
*) path=${sandboxvm_start:-${HOME:-.}}/$path ;;
esac
