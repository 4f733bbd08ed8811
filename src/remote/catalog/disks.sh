# shellcheck shell=sh disable=SC2154,SC2086
if find_tool df; then
	# A dead network mount would hang it.
	listing=$(within 8 $tool -Pk 2>/dev/null)
	if [ $? = 124 ]; then
		say error 'df did not finish, so only local file systems were tried. A network mount may be hung.'
		tool="$tool -l"
		listing=$(within 8 $tool -Pk 2>/dev/null)
	fi
	printf '%s\n' "$listing" | relay blocks
	within 8 $tool -Pi 2>/dev/null | relay inodes
	relay_file mount /proc/self/mounts
else
	say missing df
fi
