# shellcheck shell=sh
# The last step of put.sh where the file can't be replaced. Prints the exit code for that.
# $name leads to $path. $old is a copy of its content, or empty if it is yet to be made.
name=$1 path=$2 draft=$3 old=$4
trap '' HUP PIPE TERM
if cat "$draft" >"$name"; then
	sync "$name" 2>/dev/null
	code=0
else
	# This frees the space that the old content needs.
	rm -f "$draft"
	code=86
	if [ -z "$old" ]; then
		rm -f "$path"
	elif ! cat "$old" >"$name"; then
		echo "The old content is in $old" >&2
		code=90 old=
	fi
fi
rm -f "$draft" "$old"
echo $code
