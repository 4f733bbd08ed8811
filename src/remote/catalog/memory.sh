# shellcheck shell=sh
relay_file meminfo /proc/meminfo
relay_file load /proc/loadavg
relay_file uptime /proc/uptime
say cpus "$(getconf _NPROCESSORS_ONLN 2>/dev/null || nproc 2>/dev/null || busybox nproc 2>/dev/null)"
for resource in cpu memory io; do
	# A kernel may have the files and refuse to read them.
	[ -r /proc/pressure/$resource ] && relay pressure_$resource 2>/dev/null </proc/pressure/$resource
done
[ -r /proc/vmstat ] && while read -r key value; do
	[ "$key" = oom_kill ] && say oom_kills "$value"
done </proc/vmstat
