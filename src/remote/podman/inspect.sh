# shellcheck shell=sh
# Each prints its argument, and then as JSON what Podman knows of it; or nothing if it is gone.
inspect() {
	found=$(pm "$1" inspect --format "$4" "$3" 2>/dev/null) && printf '%s %.32000s\n' "$2" "$found"
}

inspect_box() {
	inspect container "$1" "$1" '{ "record": {{json (index .Config.Labels "sandboxvm.record")}}, "name": {{json .Config.Hostname}}, "image": {{json .ImageName}}, "mounts": {{json .Mounts}} }'
}

inspect_image() {
	inspect image "$1" "localhost/$1" '{ "record": {{json (index .Labels "sandboxvm.record")}}, "group": {{json (index .Labels "sandboxvm.group")}}, "bytes": {{.Size}} }'
}

inspect_volume() {
	inspect volume "$1" "$1" '{ "record": {{json (index .Labels "sandboxvm.record")}} }'
}
