# shellcheck shell=sh disable=SC2154
# Describes $volumes, $images and $boxes, a line each, as engines/replies.h reads it. One that is
# gone gets no line.
describe() {
	found=$(pm "$1" inspect --format "$4" "$3" 2>/dev/null) && printf '%s %s\n' "$2" "$found"
}

# The template for the field $1, with the value of the expression $2.
hex() {
	printf '%s:{{printf "%%.8000x" (%s)}}' "$1" "$2"
}

record=$(hex record 'index .Labels "sandboxvm.record"')
for name in $volumes; do
	describe volume "$name" "$name" "$record"
done
for name in $images; do
	describe image "$name" "localhost/$name" \
		"$record $(hex group 'index .Labels "sandboxvm.group"') bytes:{{.Size}}"
done

record=$(hex record 'index .Config.Labels "sandboxvm.record"')
# Podman names the image localhost/HANDLE:latest.
image="$(hex image 'index (split (index (split .ImageName ":") 0) "/") 1')"
mounts='{{range .Mounts}} mount:{{if .RW}}rw{{else}}ro{{end}}:{{printf "%x:%x:%x" .Name .Source .Destination}}{{end}}'
for name in $boxes; do
	describe container "$name" "$name" "$record $(hex hostname .Config.Hostname) $image$mounts" ||
		describe container "$name" "$name" "$record $(hex hostname .Config.Hostname)$mounts"
done
true
