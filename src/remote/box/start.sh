# shellcheck shell=sh disable=SC2162
# A command comes on standard input, ahead of its own, which keeps it out of argument lists and the
# engine's database. This much is an argument, and short, since ps shows it: it reads a count of
# lines, and runs those lines.
s=;read n;while [ $((n-=1)) -ge 0 ];do IFS= read -r l||exit;s=$s$l${IFS#??};done;eval "$s"
