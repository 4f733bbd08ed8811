# shellcheck shell=sh
# Runs as root in a new workspace, and readies any image for its user. The arguments are that
# user's UID:GID, working directory and home, and the directory for exports.
set -e
mkdir -p "$2" "$3" "$4" /etc /tmp
chown "$1" "$2" "$3"
chmod 755 "$2" "$3" "$4"
# A git line with a credential runs in a group of its own, which its files should not get.
chmod g+s "$2"
chmod 1777 /tmp
grep -qs "^[^:]*:[^:]*:${1%:*}:" /etc/passwd || echo "agent:x:$1:Agent:$3:/bin/sh" >>/etc/passwd
grep -qs "^[^:]*:[^:]*:${1#*:}:" /etc/group || echo "agent:x:${1#*:}:" >>/etc/group
# Without a name git refuses to commit. The repository's own configuration wins over this.
if ! grep -qs '^.user.$' /etc/gitconfig; then
	printf '[user]\n\tname = sandboxvm agent\n\temail = agent@sandboxvm.invalid\n' >>/etc/gitconfig
	chmod 644 /etc/gitconfig
fi
