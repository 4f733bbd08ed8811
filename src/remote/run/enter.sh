# shellcheck shell=sh disable=SC1007,SC2034,SC2088,SC2154
# Goes before a script that begins in the directory $sv_cwd. The build makes each body one line, so
# that the script's errors keep their line numbers.

# A relative one starts where file/path.sh starts a path, and paths then start here. $sv_sign tells
# the service why nothing ran, so the script must not find it.
enter() {
	case $sv_cwd in /*) ;; '~' | '~/'*) sv_cwd=$HOME${sv_cwd#?} ;; *) sv_cwd=${sandboxvm_start:-$HOME}/$sv_cwd ;; esac
	CDPATH= cd "$sv_cwd" 2>/dev/null || { [ -d "$sv_cwd" ] && sv_why=denied; printf %s "$sv_sign$sv_sign$sv_why" >&2; exit 125; }
	sandboxvm_start=$PWD
	unset sv_cwd sv_sign sv_why sv_run
}
