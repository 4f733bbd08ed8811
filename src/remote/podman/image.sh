# shellcheck shell=sh disable=SC2016,SC2086,SC2154
# The ways to make the image $asset, from $reference or from the input. Each ends with try_image.

names() {
	pm images --no-trunc --format '{{.Id}}={{.Repository}}:{{.Tag}}'
}

# Pulling gives an image the names that it came with, perhaps taking them from the VM's own images.
# This gives it ours alone, and the VM's own their names back.
fetch() {
	before=$(names) || exit
	id=$(pm pull "$@") || exit
	id=${id##*[!0-9a-f]}
	pm tag "$id" "localhost/$asset" || exit
	for now in $(names); do
		case $now in "$id="localhost/sandboxvm-* | *'<none>'*) continue ;; "$id="*) ;; *) continue ;; esac
		owner=
		for then in $before; do
			[ "${then#*=}" != "${now#*=}" ] || owner=${then%%=*}
		done
		if [ -z "$owner" ]; then
			pm untag "$id" "${now#*=}"
		elif [ "$owner" != "$id" ]; then
			pm tag "$owner" "${now#*=}"
		fi
	done
}

# The input is the whole of the registry logins, so the VM account's own are not used. It stays in
# memory that has no name.
pull_image() {
	logins=$(mktemp /dev/shm/sandboxvm.XXXXXX) || exit
	exec 7<>"$logins"
	rm -f "$logins"
	cat >&7 || exit
	fetch --authfile /dev/fd/7 "docker://$reference"
	exec 7>&-
	try_image
}

# The input is an archive, whose size is $bytes.
import_image() {
	archive=
	trap 'rm -f "$archive"' EXIT
	trap 'exit 1' HUP INT TERM
	archive=$(mktemp "${TMPDIR:-/var/tmp}/sandboxvm.XXXXXX") || exit
	cat >"$archive" || fail "there is no room for the file in ${archive%/*}"
	[ "$(($(wc -c <"$archive")))" -eq "$bytes" ] || fail "the file was cut short on its way"
	members=$(tar -tf "$archive" 2>/dev/null) || fail "the file is not a tar archive"
	if echo "$members" | grep -Eqx '(\./)?(usr/)?bin(/.*)?'; then
		pm import --quiet "$archive" "localhost/$asset" >/dev/null || exit
	elif echo "$members" | grep -Eqx '(\./)?manifest\.json'; then
		fetch "docker-archive:$archive"
	elif echo "$members" | grep -Eqx '(\./)?oci-layout'; then
		fetch "oci-archive:$archive"
	else
		fail "the file is neither a root file system with /bin nor an OCI or Docker archive"
	fi
	try_image
}

adopt_image() {
	pm tag "$reference" "localhost/$asset" || exit
	try_image
}

# The image's own programs run here, so within limits, and what they print is not believed.
try_image() {
	pm run --rm --timeout 60 --name "$asset" $confined $ulimits --network none \
		${limits_memory:+--memory 256m} ${limits_processes:+--pids-limit 256} \
		"localhost/$asset" -c 'sleep 0 || exit 1; command -v bash || exit 3' </dev/null >/dev/null
	case $? in
	0) echo bash yes ;;
	3) ;;
	*) fail "the image doesn't start. A sandbox needs /bin/sh and sleep, built for this VM's processor" ;;
	esac
	pm image inspect --format 'bytes {{.Size}}' "localhost/$asset"
}
