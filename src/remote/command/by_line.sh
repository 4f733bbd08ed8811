# shellcheck shell=sh
# One line, which a follow continues, so that its errors have their own line numbers.
# Without a terminal these programs would keep their output until a block is full.
if command -v stdbuf >/dev/null; then for sv_name in grep egrep fgrep sed awk gawk cut tr uniq jq nl fold expand iostat mpstat pidstat sar free; do if command -v $sv_name >/dev/null; then eval "$sv_name() { stdbuf -oL $sv_name \"\$@\"; }"; fi; done; unset sv_name; fi;
