# shellcheck shell=sh
# Prints the directory in which it runs, and then the account's home.
pwd && printf '%s\n' "$HOME"
