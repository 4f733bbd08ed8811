# shellcheck shell=sh
# Runs in a sandbox, and gives the terminal of the shell marked $1 the size of $2 rows and $3
# columns. That shell may still be on its way.
for pause in 0 0.2 0.8; do
	sleep $pause
	for process in /proc/[0-9]*; do
		line=
		while IFS= read -r line || [ -n "$line" ]; do
			case $line in *"sandboxvm-run-$1"*) exec stty rows "$2" cols "$3" <"$process/fd/0" ;; esac
		done <"$process/cmdline"
	done
done
