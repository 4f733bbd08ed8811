# shellcheck shell=sh
# Readies the agent's own git to reach forges through relay.sh. $1 is sandboxvm-run-MARK.
# A git of the agent's own making would get the way to the broker too.
# shellcheck disable=SC2154
PATH=$clean_path
export PAGER=cat GIT_PAGER=cat GIT_TERMINAL_PROMPT=0 GIT_EDITOR=true SANDBOXVM_MARK="$1"
SANDBOXVM_GIT_CORE=$(git --exec-path) || exit
export SANDBOXVM_URLS SANDBOXVM_GIT_CORE SANDBOXVM_BROKER="/dev/sandboxvm-${1##*-}/pipes"
export GIT_EXEC_PATH=/usr/local/libexec/sandboxvm PATH="$SANDBOXVM_GIT_CORE:$PATH"

run() {
	exec git -c protocol.version=2 -c core.hooksPath=/dev/null -c core.fsmonitor=false \
		-c fetch.parallel=1 -c submodule.fetchJobs=1 "$@"
}
