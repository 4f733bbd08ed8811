# shellcheck shell=bash
# Runs in bash before it starts a shell under the guard. These programs insist on saving things, so
# they are pointed at the scratch directory, which $TMPDIR names in there.
if command -v lnav >/dev/null; then
	lnav() {
		local own
		for own in ~/.lnav "${XDG_CONFIG_HOME:-$HOME/.config}/lnav"; do
			[ ! -d "$own" ] || set -- -I "$own" "$@"
		done
		HOME=$TMPDIR XDG_CONFIG_HOME='' command lnav "$@"
	}
	export -f lnav
fi
if command -v vim >/dev/null; then
	vim() { command vim -R -n -i NONE "$@"; }
	export -f vim
fi
