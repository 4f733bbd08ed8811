# shellcheck shell=sh disable=SC2154,SC2086
tick
hertz=$(getconf CLK_TCK 2>/dev/null) || hertz=100
page=$(getconf PAGESIZE 2>/dev/null) || page=4096
if [ -r /proc/self/stat ]; then say observed ''; else say unreadable /proc; fi
# With hidepid, /proc lists only the account's own processes.
[ -r /proc/1/stat ] || say unreadable "other accounts' processes"

# The kernel keeps only the first 15 bytes of a name.
is_wanted() {
	case $1 in *"$name"*) return ;; esac
	[ ${#1} = 15 ] && case $name in "$1"*) ;; *) false ;; esac
}

# One line for each process, the figure to sort by first.
survey() {
	set +f
	set -- /proc/[0-9]*
	set -f
	for directory; do
		stat=''
		# A process may put a newline in its name, or end meanwhile.
		while read -r line; do stat="$stat $line"; done 2>/dev/null <"$directory/stat"
		title=${stat#*\(}
		title=${title%\)*}
		set -- ${stat##*\) }
		[ $# -ge 22 ] || continue
		is_wanted "$title" || continue
		age=$((now - ${20} * 100 / hertz))
		cpu=$(((${12} + ${13}) * 100000 / hertz / (age < 100 ? 100 : age)))
		rss=$((${22} * page))
		if [ "$sort" = cpu ]; then key=$cpu; else key=$rss; fi
		printf '%s\n' "$key ${directory##*/} $2 $1 $cpu $rss $((age < 0 ? 0 : age / 100)) $title"
	done
}

# Sets $user from a process's id.
find_user() {
	user='?'
	while read -r key uid _; do
		[ "$key" = Uid: ] && user=$uid && break
	done 2>/dev/null <"/proc/$1/status"
	[ -r /etc/passwd ] && while IFS=: read -r login _ uid _; do
		[ "$uid" = "$user" ] && user=$login && break
	done </etc/passwd
}

if find_tool sort; then order="$tool -rn"; else order='relay -' && say missing 'sort, so rows are in no order'; fi
if find_tool tr; then translate=$tool; else translate=false && say missing 'tr, so there are no commands'; fi
count=0
survey | $order | while read -r key facts && [ $((count += 1)) -le $((limit + 1)) ]; do
	[ "$key" = - ] && facts=${facts#* }
	find_user "${facts%% *}"
	say process "$user $facts"
	say command "$($translate '\000\n' '  ' 2>/dev/null <"/proc/${facts%% *}/cmdline")"
done
