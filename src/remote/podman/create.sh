# shellcheck shell=sh disable=SC2016,SC2086,SC2154
# Makes containers and volumes. podman.c sets needs_ulimits where Podman's defaults are above the
# account's hard limits.
low_ulimits='--ulimit nofile=4096:4096 --ulimit nproc=4096:4096'
ulimits=${needs_ulimits:+$low_ulimits}

# Said in full, since the VM's own defaults may be wider. Package managers and servers need
# these capabilities.
confined="--pull never --label $label --user 0:0 --security-opt no-new-privileges --cap-drop all
--cap-add CHOWN,DAC_OVERRIDE,FOWNER,FSETID,KILL,NET_BIND_SERVICE,SETGID,SETUID
--pid private --ipc private --uts private --http-proxy=false --systemd false --no-healthcheck
--image-volume ignore --log-driver none --stop-timeout 0 --entrypoint /bin/sh"

# Takes the arguments of podman run, which must name it $box.
run_box() {
	if [ -n "$gvisor" ]; then
		pm create "$@" && start_box
	else
		pm run --detach "$@"
	fi
}

# Takes a SOURCE:PATH:ro or rw for each mount. podman.c sets hostname, image, record, and the limits,
# which are empty where they can't be enforced.
create_box() {
	for mount; do
		set -- "$@" --volume "$mount,nosuid,nodev"
		shift
	done
	cpus=${millicores:+$(printf %d.%03d $((millicores / 1000)) $((millicores % 1000)))}
	# As process 1 it takes no signal from inside but TERM, and its wait reaps orphans.
	first='trap exit TERM; while :; do sleep 2000000 & wait $!; [ $? -ne 127 ] || exit; done'
	run_box --name "$box" --label "sandboxvm.record=$record" $confined $ulimits --network none \
		--hostname "$hostname" ${cpus:+--cpus $cpus} \
		${memory_mib:+--memory ${memory_mib}m --memory-swap ${memory_mib}m} \
		${processes:+--pids-limit $processes} ${disk_gib:+--storage-opt size=${disk_gib}G} \
		"$@" "localhost/$image" -c "$first" "first-process-of-$box" >/dev/null || exit
}

# Takes its name and its record.
create_volume() {
	pm volume create --label "$label" --label "sandboxvm.record=$2" "$1" >/dev/null
}

check_directory() {
	[ -d "$1" ] || fail "there is no directory $1"
}
