# shellcheck shell=sh disable=SC2086,SC2154
# Installs $package with $manager, provided that this only adds packages. tools.c sets those two,
# $sudo, which is empty for root, and $would_change, an exit code.

# sudo drops variables that it isn't given as arguments. The manager is sudo's own command, so that
# a sudoers rule can name it. SYSTEMD_OFFLINE makes systemctl ignore a start or a restart.
as_root() {
	${sudo:-env} LC_ALL=C SYSTEMD_OFFLINE=1 DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
		NEEDRESTART_MODE=l "$@"
}

refuse() {
	printf '%s\n' "$plan"
	exit "$would_change"
}

refuse_if_plan_has() {
	if printf '%s\n' "$plan" | grep -Eq "$1"; then refuse; fi
}

# Debian's packages start and restart services through these programs, so they find ones that do
# nothing. The directory must allow running a program, which /tmp often doesn't.
make_stand_ins() {
	for parent in "${XDG_RUNTIME_DIR:-/tmp}" /tmp /var/tmp /dev/shm "$HOME"; do
		stand_ins=$(mktemp -d "$parent/sandboxvm.XXXXXX") || continue
		for program in invoke-rc.d deb-systemd-invoke service start-stop-daemon systemctl; do
			echo '#!/bin/sh' >"$stand_ins/$program" && chmod 700 "$stand_ins/$program"
		done
		"$stand_ins/systemctl" && return
		rm -rf "$stand_ins"
	done 2>/dev/null
	echo 'No temporary directory allows running a program.' >&2
	return 1
}

try_apt() {
	set -- install -y -q --no-install-recommends --no-remove "$package"
	plan=$(LC_ALL=C apt-get --simulate "$@") || return
	# An old version in brackets marks an upgrade.
	refuse_if_plan_has '^(Remv |Purg |Inst [^ ]+ \[)'
	# apt would also finish what an earlier installation left undone.
	for name in $(printf '%s\n' "$plan" | sed -n 's/^Conf \([^ ]*\) .*/\1/p'); do
		case $plan in *"Inst $name "*) ;; *) refuse ;; esac
	done
	as_root apt-get "$@" -o DPkg::Lock::Timeout=30 \
		-o "DPkg::Path=$stand_ins:/usr/sbin:/usr/bin:/sbin:/bin"
}

install_with_apt() {
	make_stand_ins || return
	trap 'rm -rf "$stand_ins"' EXIT
	try_apt && return
	# The lists may be missing or stale. Any other code is sudo's own.
	[ $? -eq 100 ] || return 1
	as_root apt-get update -q
	[ $? -ne 1 ] && try_apt
}

# Also for yum. Both fail when the answer is no, so only the plan shows that they got that far.
install_with_dnf() {
	set -- "$manager" install --setopt=install_weak_deps=False "$package"
	plan=$(as_root "$@" --assumeno)
	refuse_if_plan_has '^(Upgrading|Updating|Downgrading|Removing|Reinstalling)[a-z ]*:|^ +replacing '
	case $plan in *Installing:*) as_root "$@" -y ;; *) printf '%s\n' "$plan" && return 1 ;; esac
}

install_with_apk() {
	plan=$(as_root apk add --no-cache --simulate "$package") || return
	refuse_if_plan_has '\) (Upgrading|Downgrading|Replacing|Re-?installing|Purging|Updating) '
	as_root apk add --no-cache "$package"
}

install_with_zypper() {
	set -- zypper --non-interactive install --no-recommends
	plan=$(as_root "$@" --dry-run "$package") || return
	refuse_if_plan_has 'going to (be (upgraded|downgraded|reinstalled|REMOVED)|change)'
	as_root "$@" "$package"
}

try_pacman() {
	plan=$(pacman -S --needed --print-format %n "$package") || return
	for name in $plan; do
		if pacman -Qq "$name" >/dev/null 2>&1; then refuse; fi
	done
	as_root pacman -S --noconfirm --needed "$package"
}

install_with_pacman() {
	try_pacman && return
	as_root pacman -Sy --noconfirm && try_pacman
}

case $manager in
apt) install_with_apt ;;
dnf | yum) install_with_dnf ;;
apk) install_with_apk ;;
zypper) install_with_zypper ;;
pacman) install_with_pacman ;;
esac
