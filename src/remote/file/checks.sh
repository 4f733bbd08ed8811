# shellcheck shell=sh disable=SC2154
# What put.sh asks just before it replaces the file. It follows script/find.sh and script/read.sh.
# scripts.c explains the exit codes.

# The draft has $sha256, if that is set.
check_draft() {
	[ -n "$sha256" ] || return 0
	examine start "$draft" '' 2>/dev/null
	[ "$digest" != - ] || return 93
	[ "$digest" = "$sha256" ] || return 94
}

# Prints the file for the record's diff. It is as $expected and $leads_to say, if those are set.
check_file() {
	read_script start "$name" ''
	destination=$(print_destination)
	echo "0 $destination"
	case $leads_to in '' | "$destination") ;; *) return 92 ;; esac
	case $expected in '' | "$state $digest") return 0 ;; esac
	[ "$state $digest ${expected%% *}" != 'file - file' ] || return 93
	return 92
}
