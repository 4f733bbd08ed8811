# shellcheck shell=sh disable=SC2016,SC2086,SC2154
# Comes before wrapper.sh when sudo may need sv_password. The build drops comments and indentation.
#
# The password stays in the memory of a keeper, outside the job's shell. sudo starts a helper,
# which asks the keeper through one named pipe and is answered through another. The keeper ends,
# and removes the directory, when the wrapper's descriptor 7 closes.

# Sets sv_parent and checks that it runs as root, as sudo does and the job doesn't. On Linux it must
# be sudo by name too, since init adopts the job's orphans.
sv_is_helper() {
	if [ -r "/proc/$1/status" ]; then
		sv_parent=$(sed -n 's/^PPid:[[:space:]]*//p' "/proc/$1/status")
		[ "${sv_parent:-0}" -gt 1 ] || return
		# /proc may be mounted so as to hide the processes of other accounts.
		[ -e "/proc/$sv_parent/status" ] || return 0
		grep -q '^Name:[[:space:]]sudo' "/proc/$sv_parent/status" &&
			grep -q '^Uid:[[:space:]][0-9]*[[:space:]]0[[:space:]]' "/proc/$sv_parent/status"
	else
		sv_parent=$(ps -o ppid= -p "$1") && [ "$(ps -o uid= -p $sv_parent)" -eq 0 ]
	fi
}

# A sudo that asks twice was given a wrong password, and more tries would lock the account.
sv_keep() {
	trap '' HUP PIPE TERM
	sv_answered=
	while read -r sv_asker; do
		[ -p "$sv_home/$sv_asker" ] || continue
		sv_answer=
		if sv_is_helper "$sv_asker"; then
			case "$sv_answered " in *" $sv_parent "*) ;; *) sv_answer=$sv_password ;; esac
			sv_answered="$sv_answered $sv_parent"
		fi
		printf '%s\n' "$sv_answer" 1<>"$sv_home/$sv_asker"
	done
	rm -rf "$sv_home"
}

# The directory must allow running a program, which /tmp often doesn't.
for sv_dir in "${XDG_RUNTIME_DIR:-/tmp}" /tmp /var/tmp /dev/shm "$HOME"; do
	sv_home=$(mktemp -d "$sv_dir/sandboxvm.XXXXXX") || continue
	printf '%s\n' '#!/bin/sh' 'cd "${0%/*}" && mkfifo $$ && exec 3<>$$ || exit 1' \
		'echo $$ >ask; IFS= read -r answer <&3; rm -f $$' \
		'[ -n "$answer" ] && printf "%s\n" "$answer"' >"$sv_home/askpass"
	if chmod 700 "$sv_home/askpass" && [ -x "$sv_home/askpass" ] && mkfifo "$sv_home/ask"; then
		(exec >/dev/null 2>&1 <"$sv_home/ask" && sv_keep) &
		exec 7>"$sv_home/ask"
		# Without a terminal, sudo turns to the helper by itself if there is a display.
		export SUDO_ASKPASS="$sv_home/askpass" DISPLAY="${DISPLAY:-none}"
		# shellcheck disable=SC2034
		sv_ask=-A
		break
	fi
	rm -rf "$sv_home"
done 2>/dev/null
unset sv_password
