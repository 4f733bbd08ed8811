# shellcheck shell=sh disable=SC2086
# Runs in a sandbox, and ends the command marked $1: the processes with that mark or its tag, their
# sessions, and all that descend from those. It succeeds only once none is left. Of the image's
# programs it needs sleep.
mark=sandboxvm-run-$1
tag=$((0x4${1#"${1%???????}"}))
known=
for process in /proc/[0-9]*; do
	for file in cmdline environ limits; do
		while IFS= read -r line || [ -n "$line" ]; do
			case $line in *"$mark"* | "Max file locks "*" $tag "*) known="$known ${process#/proc/}" ;; esac
		done <"$process/$file"
	done
done 2>/dev/null

find_live() {
	live=
	before=x
	until [ "$before" = "$live" ]; do
		before=$live
		for process in /proc/[0-9]*; do
			last=
			while IFS= read -r line; do last=$line; done <"$process/stat"
			set -- ${last##*) }
			case ${1:-Z} in Z | X) continue ;; esac
			id=${process#/proc/}
			case " $known $live " in *" $id "* | *" $2 "* | *" $4 "*)
				case "$live " in *" $id "*) ;; *) live="$live $id" ;; esac
				;;
			esac
		done 2>/dev/null
	done
}

for step in TERM 0.02 0.2 0.7 KILL 0.02 KILL 0.3; do
	case $step in 0*) sleep $step || sleep 1 ;; esac
	find_live
	[ -n "$live" ] || exit 0
	known="$known $live"
	case $step in TERM | KILL) kill -s $step $live ;; esac
done
exit 1
