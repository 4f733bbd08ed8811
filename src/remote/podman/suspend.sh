# shellcheck shell=sh disable=SC2016,SC2154
# Suspends the container $box, or copies it.

# Whether it has any process but the first and its sleep. One that can't tell counts as busy.
is_busy() {
	case $(state) in running*) ;; *) return 1 ;; esac
	! pm exec --workdir / "$box" /bin/sh -c '
		for process in /proc/[0-9]*; do
			case ${process#/proc/} in 1 | $$) continue ;; esac
			line=
			IFS= read -r line <"$process/cmdline"
			case $line in sleep2000000 | *first-process-of-*) continue ;; esac
			read -r line <"$process/stat" || continue
			case ${line##*) } in [ZX]*) ;; *) exit 1 ;; esac
		done 2>/dev/null
		exit 0' </dev/null
}

# Whether the files that it wrote are in Podman's storage. gVisor holds them itself, unless it was
# started as start_box does it.
files_are_stored() {
	[ -n "$gvisor" ] || return 0
	case $(state) in
	running*) ;;
	paused*)
		pm unpause "$box" >/dev/null || return
		files_are_stored
		stored=$?
		pm pause "$box" >/dev/null
		return $stored
		;;
	*) return 0 ;;
	esac
	changes=$(pm container diff "$box") || return
	case $changes in *' /.gvisor.filestore.'*) return 1 ;; esac
	pm exec --workdir / "$box" /bin/sh -c '
		while read -r _ place type _; do
			[ "$place $type" = "/tmp tmpfs" ] || continue
			for file in /tmp/* /tmp/.[!.]*; do [ ! -e "$file" ] || exit 1; done
		done </proc/mounts
		exit 0' </dev/null
}

freeze_box() {
	case $(state) in running*) pm pause "$box" >/dev/null || exit ;; esac
	case $(state) in
	paused*) echo mode frozen ;;
	*true) echo mode memory ;;
	'') exit 1 ;;
	esac
}

stop_box() {
	if ! files_are_stored; then
		echo "gVisor alone holds some of its files, so it is frozen and not stopped." >&2
		freeze_box
	elif ! pm stop "$box" >/dev/null 2>&1; then
		pm unpause "$box" >/dev/null 2>&1
		pm stop "$box" >/dev/null
	fi
}

# podman.c sets unless_busy, keep_memory and can_checkpoint.
suspend_box() {
	if [ -n "$unless_busy" ] && is_busy; then
		echo busy yes
	elif [ -z "$keep_memory" ]; then
		stop_box
	elif [ -n "$can_checkpoint" ] && pm container checkpoint "$box" >/dev/null; then
		echo mode memory
	else
		freeze_box
	fi
}

# Takes the new image's name, its record, and whether to pause the container meanwhile.
snapshot_box() {
	files_are_stored || fail "gVisor alone holds some of its files. Copy them to a new sandbox"
	pm commit --quiet --pause="$3" --change "LABEL sandboxvm.record=$2" "$box" "localhost/$1" \
		>/dev/null || exit
	pm image inspect --format 'bytes {{.Size}}' "localhost/$1"
}
