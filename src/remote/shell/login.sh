# shellcheck shell=sh disable=SC2154
# Starts a person's shell on a VM, on a terminal. terms.c sets sv_line, a line to run in place of
# the prompt, and sv_shell, the shell for that; sv_guarded; sv_sudo, if the VM allows sudo;
# sv_functions, which is functions.sh; and sv_enter, which enters sv_directory.

if ! sv_why=$(eval "$sv_enter" 2>&1); then
	case $sv_why in
	*denied) printf 'failed the account may not enter the directory %s\n' "$sv_directory" ;;
	*) printf "missing there is no directory %s, or the account can't see it\n" "$sv_directory" ;;
	esac >&9
	exit
fi
eval "$sv_enter"

# The VM may not know a rare terminal, and a login may set no locale.
if command -v tput >/dev/null && ! tput cols >/dev/null 2>&1; then
	for TERM in xterm-256color xterm vt100; do
		if tput cols >/dev/null 2>&1; then break; fi
	done
fi
if [ -z "$LC_ALL$LC_CTYPE$LANG" ] && [ "$(LANG=C.UTF-8 locale charmap 2>/dev/null)" = UTF-8 ]; then
	export LANG=C.UTF-8
fi

if [ -n "$sv_line" ]; then set -- "$sv_shell" -l -c "$sv_line"; else set -- "${SHELL:-/bin/sh}" -l; fi
sv_program=${1##*/}

if [ -n "$sv_guarded" ]; then
	sv_mode=guarded
	set -- /proc/self/fd/8 shell "$@"
elif [ -n "$sv_sudo" ]; then
	case $SUDO_ASKPASS in */sandboxvm.*/askpass) sv_mode=password ;; *) sv_mode=plain ;; esac
elif setpriv --no-new-privs grep -q '^NoNewPrivs:.1' /proc/self/status 2>/dev/null; then
	sv_mode=confined
	set -- setpriv --no-new-privs "$@"
elif [ "$(id -u)" = 0 ]; then
	sv_mode=confined
else
	echo "failed it must not gain privileges, and setpriv --no-new-privs does not work there." \
		"Install setpriv, which comes with util-linux, or have an administrator allow sudo on the VM" >&9
	exit
fi
[ -n "$sv_guarded" ] || exec 9>&-

if [ "$sv_program" = bash ]; then
	exec bash --norc -c "$sv_functions" "$sv_mode" "$@"
fi
# Other shells take no functions from us, so sudo gets its password now.
[ "$sv_mode" != password ] || sudo -A -v 2>/dev/null
exec "$@"
