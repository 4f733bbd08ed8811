# shellcheck shell=sh disable=SC2154,SC2086,SC2016
# Copies a file of the workspace $box to $copy, if it has at most $most bytes. Its $user
# reads it, with the text $reader, so that no link can make root read something else.
# Only a whole copy gets its name, and the next export removes a draft that a crash left.
keeper='rm -f "${1%/*}"/*.draft; head -c "$(($2 + 1))" >"$1" && chmod 644 "$1" &&
	size=$(wc -c <"$1") && echo bytes $size && [ $size -le $2 ] &&
	sum=$(sha256sum <"$1") && echo "sha256 ${sum%% *}"'
{
	code=$({
		{
			box_exec "$user" "$root" "$home" /bin/sh -c "$reader" </dev/null
			echo $? >&4
		} | box_pipe '' / '' /bin/sh -c "$keeper" sh "$copy.draft" "$most" >&3 || echo 1 >&4
	} 4>&1)
} 3>&1
if [ "$code" = 0 ]; then
	box_exec '' / '' mv "$copy.draft" "$copy"
	exit
fi
box_exec '' / '' rm -f "$copy.draft"
set -- $code
echo "code $1"
exit 1
