# shellcheck shell=bash disable=SC2317
# Runs in bash, and starts "$@" with functions for the person's bash. $0 is the mode that login.sh
# chose. None of this enforces anything.
case $0 in
guarded)
	sudo() {
		echo 'sandboxvm: sudo does not work in a read-only shell. Where the VM allows sudo, open one with --write.' >&2
		return 1
	}
	;;
confined)
	sudo() {
		echo 'sandboxvm: sudo does not work in this shell, because allow_sudo is off on this VM.' >&2
		return 1
	}
	;;
password)
	# With a terminal, sudo turns to SUDO_ASKPASS only if it is told to.
	sudo() {
		case $1 in
		-S | --stdin | -[kK]) command sudo "$@" ;;
		-n | --non-interactive) command sudo -A -v; command sudo "$@" ;;
		*) command sudo -A "$@" ;;
		esac
	}
	;;
esac
[ "$0" = plain ] || export -f sudo
exec "$@"
