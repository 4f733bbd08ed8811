#!/bin/sh
# usage: packages.sh check|install|list PURPOSE...
# Names, installs or lists the packages that packages.txt gives for those purposes.
set -eu

list=$(dirname "$0")/packages.txt
PATH=$PATH:/usr/sbin:/sbin
compiler=${CC:-cc}
action=$1
shift
purposes=$*

# Asks for the thing itself, not dpkg, so that other systems and local builds count.
# shellcheck disable=SC2086
present() {
	case $1 in
	compiler) $compiler --version ;;
	header) echo "#include <$2>" | $compiler -E - ;;
	program) command -v "$2" ;;
	library) pkg-config --exists "$2" ;;
	python) "${PYTHON:-/usr/bin/python3}" -c "import $2" ;;
	file) for path in $2; do [ -e "$path" ] && break; done ;;
	esac >/dev/null 2>&1
}

missing_packages() {
	while read -r uses package kind thing; do
		for purpose in $purposes; do
			case ,$uses, in *,"$purpose",*)
				if [ "$action" = list ] || ! present "$kind" "$thing"; then
					printf ' %s' "$package"
				fi
				break
				;;
			esac
		done
	done <"$list"
}

give_up() {
	echo "Missing packages (Debian's names):$missing" >&2
	echo "$1" >&2
	exit 1
}

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Only the program is wanted. Debian's unit and init script both honour this file.
keep_system_sshd_off() {
	marker=/etc/ssh/sshd_not_to_be_run
	echo "The system's SSH service will stay off. To turn it on later, remove $marker."
	as_root mkdir -p /etc/ssh
	echo "sandboxvm's demo and tests need only the sshd program. Remove this file to serve SSH." |
		as_root tee "$marker" >/dev/null
}

# Debian starts these on installation, and the registry would listen on every address.
switch_new_services_off() {
	command -v systemctl >/dev/null && [ -d /run/systemd/system ] || return 0
	for service in docker-registry haproxy redis-server; do
		case "$missing " in *" $service "*)
			echo "The tests need only the $service program, so its service is switched off."
			as_root systemctl disable --now --quiet "$service" || true
			;;
		esac
	done
}

missing=$(missing_packages)
[ -n "$missing" ] || exit 0
by_hand="apt-get install --no-install-recommends$missing"

case $action in
list)
	echo "${missing# }"
	exit 0
	;;
check)
	give_up "Install them as root with: $by_hand"
	;;
esac

command -v apt-get >/dev/null || give_up "Install this system's equivalents, then try again."
if [ "$(id -u)" = 0 ]; then
	echo "Installing with apt-get:$missing"
else
	command -v sudo >/dev/null || give_up "There is no sudo here. Ask root to run: $by_hand"
	echo "Installing with sudo apt-get:$missing"
	sudo true || give_up "sudo refused. Ask root to run: $by_hand"
fi
case "$missing " in *" openssh-server "*) keep_system_sshd_off ;; esac
as_root apt-get -qq update || echo "Some package lists are stale; trying with those at hand." >&2
# shellcheck disable=SC2086
as_root env DEBIAN_FRONTEND=noninteractive apt-get -q -y -o DPkg::Lock::Timeout=300 \
	--no-install-recommends install $missing </dev/null
switch_new_services_off

missing=$(missing_packages)
[ -z "$missing" ] || give_up "They are installed, but can't be used. Check PATH and CC."
