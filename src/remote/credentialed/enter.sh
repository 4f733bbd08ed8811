# shellcheck shell=sh disable=SC2034
# How every script that holds a secret begins. $1 is the run's mark.
dir=/dev/sandboxvm-$1
umask 077
# shellcheck disable=SC3045
ulimit -c 0
export HOME="$dir/home" TMPDIR="$dir/home/tmp" USER=credential LOGNAME=credential LANG=C.UTF-8 \
	PAGER=cat NO_COLOR=1 PYTHONNOUSERSITE=1 GIT_TERMINAL_PROMPT=0 GIT_CEILING_DIRECTORIES="$dir"
mkdir "$TMPDIR" "$HOME/work" && cd "$HOME/work" || exit 125

# Whether $1 is OWNER/NAME, perhaps with a slash after it.
is_repository() {
	case /${1%/}/ in
	*[!A-Za-z0-9._/-]* | */./* | */../* | *//* | /*/*/*/*) return 1 ;;
	/*/*/) ;;
	*) return 1 ;;
	esac
}
