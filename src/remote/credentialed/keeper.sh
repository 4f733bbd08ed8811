# shellcheck shell=sh
# Runs as root in a workspace, before and after a command with a credential, and never sees that.
# The arguments are the step, the run's mark, its user and its time limit. $relay_text and
# $workspace_root come first.
#
# /dev is in memory, in no snapshot, and unlike /dev/shm it is closed to the agent: az and
# databricks take settings from the directories above their own.
dir=/dev/sandboxvm-$2
uid=$3

# Fails if there was a live one to kill.
kill_processes() {
	live=
	for process in /proc/[0-9]*; do
		while read -r key value _; do
			case $key in
			State:) state=$value ;;
			Uid:)
				[ "$value" = "$uid" ] && kill -s KILL "${process#/proc/}" &&
					[ "$state" != Z ] && live=yes
				break
				;;
			esac
		done <"$process/status"
	done 2>/dev/null
	[ -z "$live" ]
}

sweep() {
	# A command that is yet to start then finds no way in.
	chmod 0 "$dir" 2>/dev/null
	until kill_processes; do sleep 0.02 || sleep 1; done
	rm -rf "$dir"
}

# For when nothing is left on the VM to ask for the sweep.
guard() {
	trap 'kill $!; exit' TERM
	sleep $(($1 + 10)) &
	wait $!
	sweep
}

prepare() {
	mkdir -m 711 "$dir" || return
	guard "$1" </dev/null >/dev/null 2>&1 &
	echo $! >"$dir/guard" && mkdir -m 700 "$dir/home" && chown "$uid:$uid" "$dir/home"
}

# /dev may not hold programs, so the relay stays on disk. It is the same for every run.
prepare_git() {
	relay=/usr/local/libexec/sandboxvm/git-remote-https
	# shellcheck disable=SC2154
	mkdir -p "${relay%/*}" && printf '#!/bin/sh\n%s' "$relay_text" >"$relay.$uid" &&
		chmod 755 "$relay.$uid" && mv -f "$relay.$uid" "$relay" &&
		mkdir -m 710 "$dir/pipes" && chown "$uid:$uid" "$dir/pipes" || return
	# What git makes there then gets the workspace's group, and not the run's.
	# shellcheck disable=SC2154
	chmod g+s "$workspace_root"
}

umask 022
case $1 in
prepare) prepare "$4" ;;
prepare-git) prepare "$4" && prepare_git ;;
sweep)
	guard=$(cat "$dir/guard" 2>/dev/null)
	sweep || exit
	[ -z "$guard" ] || kill "$guard" 2>/dev/null || :
	;;
esac
