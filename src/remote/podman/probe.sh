# shellcheck shell=sh disable=SC2086,SC2154
# Finds a way to start containers, and tries each limit on a real one. That one's image is empty,
# and borrows the VM's own programs.
command -v podman >/dev/null ||
	fail "podman is not installed, or not in the account's PATH. Install it there"
box=$prefix-probe
gvisor=
trap 'remove_box "$box"; remove_image "$box"' EXIT
trap 'exit 1' HUP INT TERM
engine=$(pm info --format '{{.Host.OCIRuntime.Name}} {{.Version.Version}} {{.Host.Security.Rootless}}') || exit
set -- $engine
usual=$1 version=$2 rootless=$3
head -c 1024 /dev/zero | pm import --quiet - "localhost/$box" >/dev/null || exit
programs=
for directory in /usr /bin /lib /lib64; do
	[ ! -d $directory ] || programs="$programs --volume $directory:$directory:ro"
done

start() {
	for limits in '--cpus 0.5 --memory 64m --pids-limit 77' '--memory 64m --pids-limit 77' ''; do
		for ulimits in '' "$low_ulimits"; do
			refusal=$(pm run --detach --replace --name "$box" $confined $ulimits $limits $programs --network none "localhost/$box" -c 'sleep 300' 2>&1) && return
		done
	done
	return 1
}

# crun refuses hybrid cgroups, which runc takes. A runtime that someone chose is never replaced.
if ! start; then
	if [ -z "$runtime" ] && [ "$usual" = crun ] && command -v runc >/dev/null; then
		runtime=runc
		start
	else
		false
	fi || fail "no container starts: ${refusal##*Error: }"
fi
echo "engine Podman $version, ${runtime:-$usual}$([ "$rootless" != true ] || echo ', rootless')"
echo "runtime $runtime"
[ -z "$ulimits" ] || echo ulimits yes
[ "$rootless" != true ] || echo rootless yes

# Whether the kernel has the value $4 for controller $1, in the file $2 (cgroup v1) or $3 (v2).
pid=$(pm container inspect --format '{{.State.Pid}}' "$box") || exit
is_limited() {
	while IFS=: read -r _ controllers path; do
		case ,$controllers, in
		*,$1,*) top=/sys/fs/cgroup/$controllers file=$2 ;;
		,,) top=/sys/fs/cgroup file=$3 ;;
		*) continue ;;
		esac
		for directory in "$top$path" "$top${path%/*}"; do
			read -r value _ <"$directory/$file" && [ "$value" = "$4" ] && return 0
		done
	done <"/proc/$pid/cgroup"
	return 1
} 2>/dev/null

is_limited cpu cpu.cfs_quota_us cpu.max 50000 && echo cpu yes
is_limited memory memory.limit_in_bytes memory.max 67108864 && echo memory yes
is_limited pids pids.max pids.max 77 && echo processes yes
works() {
	pm "$@" >/dev/null 2>&1
}
works pause "$box" && works unpause "$box" && echo freeze yes
works container checkpoint "$box" && works container restore "$box" && echo checkpoint yes

# What is written must outlive a stop, and be in Podman's storage, from which snapshots are made.
# The limits above are too tight for gVisor to run a command.
keeps_files() {
	run_box --replace --name "$box" $confined $ulimits $programs --network none "localhost/$box" -c 'sleep 300' &&
		pm exec "$box" /bin/sh -c 'mkdir -p /tmp && echo x >/kept && echo x >/tmp/kept' &&
		pm container diff "$box" | grep -qx 'A /kept' && pm stop "$box" && start_box &&
		pm exec "$box" /bin/sh -c '[ -s /kept ] && [ -s /tmp/kept ]'
} </dev/null >/dev/null 2>&1

case ${runtime:-$usual} in
runc | crun) ;;
*)
	keeps_files || { gvisor=yes && keeps_files; } ||
		fail "the runtime ${runtime:-$usual} loses a container's files when it stops. Have it write to Podman's storage, or choose another with --runtime"
	;;
esac
echo "gvisor $gvisor"

# Podman refuses a size that the file system can't cap, but its vfs driver ignores one.
[ "$(pm info --format '{{.Store.GraphDriverName}}')" != vfs ] &&
	works create --replace --name "$box" $confined --network none --storage-opt size=5G "localhost/$box" &&
	echo disk yes
