# shellcheck shell=sh disable=SC2154
if has systemctl; then
	if listing=$(within 8 systemctl list-units --state=failed --plain --no-legend --no-pager 2>&1); then
		say services ''
		printf '%s' "$listing" | relay unit
	else
		say error "systemctl failed. ${listing%%"$newline"*}"
	fi
elif has rc-status; then
	say services ''
	for service in $(within 8 rc-status --crashed); do
		say unit "$service loaded failed crashed"
	done
else
	say missing 'systemctl or rc-status'
fi
