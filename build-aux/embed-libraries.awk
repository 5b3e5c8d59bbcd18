# Prints the given library tables as C. The compiler refuses a key or a name that does not exist.
function end_key(    words) {
	if (key ~ /^(objects|functions|kernels|waits)$/) {
		words = value
		gsub(/ +/, "\", \"", words)
		value = "(const char *const[]){ \"" words "\", NULL }"
	} else if (key ~ /^(role|built_for)$/) {
		value = toupper(key "_" value)
	} else if (key !~ /^(gain|likely|peak_share)$/) {
		value = "\"" value "\""
	}
	if (key != "")
		print "\t." key " = " value ","
	key = ""
}

BEGIN { print "#include <vecmond/libraries.h>\nconst struct library libraries[] = { {" }
{ sub(/[ \t\r]+$/, "") }
/^(#|$)/ { next }
/^[ \t]/ { sub(/^[ \t]+/, " "); value = value $0; next }
{ end_key() }
/^\[/ { if (entries++) print "}, {"; next }
{ key = $1; value = $0; sub(/^[^=]*= */, "", value) }
END {
	end_key()
	print "} };\nconst size_t library_count = ARRAY_LEN(libraries);"
	print "_Static_assert(ARRAY_LEN(libraries) <= 8 * sizeof(library_set), \"too many\");"
}
