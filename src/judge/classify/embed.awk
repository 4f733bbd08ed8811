# Turns the rule files into one C string: a rule to a line, without comments and examples.
function flush() {
	if (rule == "")
		return
	if (rule !~ /: /) {
		print "a rule has no colon after its names: " rule > "/dev/stderr"
		exit 1
	}
	gsub(/["?\\]/, "\\\\&", rule)
	print "\"" rule "\\n\""
	rule = ""
}

/^#/ || /^$/ || /^\t[=>] / { next }
/^\t/ { sub(/^[\t ]+/, ""); rule = rule (rule ~ /[|]$/ ? "" : " ") $0; next }
{ flush(); rule = $0 }
END { flush() }
