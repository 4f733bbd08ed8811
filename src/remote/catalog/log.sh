# shellcheck shell=sh disable=SC2154,SC2086
# Prints the oldest line first, as a secret that spans lines was written.
from_journal() {
	{
		{
			within 30 journalctl --no-pager --utc -o short-iso -n $((limit + 1)) \
				"--unit=$unit" "--since=-${minutes}min" ${priority:+"--priority=$priority"} ||
				echo 'journalctl failed.' >&2
		} | relay entry >&4
	} 2>&1 | relay error
} 4>&1

from_file() {
	for file in /var/log/syslog /var/log/messages; do
		{ [ -r $file ] && has grep && has tail; } || continue
		say observed ''
		say missing "journalctl, so $file was searched, at any time and priority"
		grep -a -F -e " ${unit%.service}[" -e " ${unit%.service}:" $file |
			tail -n $((limit + 1)) | relay entry
		return
	done
	say missing journalctl
}

if has journalctl; then from_journal; else from_file; fi
