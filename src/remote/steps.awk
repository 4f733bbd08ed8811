# Makes the body of each shell function NAME a C string of one line, NAME_step.
/^[a-z_]+\(\) \{$/ {
	sub(/\(.*/, "")
	printf "static const char %s_step[] = \"", $0
	separator = ""
	next
}
/^\}$/ { print "\";" }
/^\t+[^#\t]/ {
	sub(/^\t+/, "")
	gsub(/[\\"?]/, "\\\\&")
	printf "%s%s", separator, $0
	separator = /( do|[{&|])$/ ? " " : "; "
}
