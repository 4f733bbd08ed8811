# shellcheck shell=sh disable=SC1091,SC2154
# Prints what Test learns, one NAME=VALUE a line. probe.c sets $managers and $tools.
has() {
	command -v "$1" >/dev/null 2>&1
}

echo "account=$(id -un 2>/dev/null || id -u)"
os=$([ -r /etc/os-release ] && . /etc/os-release && echo "${PRETTY_NAME:-$NAME}")
echo "os=${os:-$(uname -s)}"
echo "kernel=$(uname -srm)"
if has bash; then echo shell=bash; else echo shell=sh; fi
echo "login_shell=$SHELL"
for manager in $managers; do
	has "${manager#*:}" && echo "package_manager=${manager%:*}" && break
done

# These questions run nothing as root, and count as no failed login.
if [ "$(id -u)" = 0 ]; then
	echo sudo=root
elif has sudo && sudo -n -l >/dev/null 2>&1; then
	echo sudo=passwordless
else
	case $(has sudo && LC_ALL=C sudo -n -v 2>&1) in
	*password*) echo sudo=password ;;
	*) echo sudo=none ;;
	esac
fi

printf tools=
for tool in $tools; do
	has "$tool" && printf '%s ' "$tool"
done
echo
