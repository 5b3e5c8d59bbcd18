#!/bin/bash
# Prints the given files of the web page as a C array of struct web_asset.
set -euo pipefail

echo 'static const struct web_asset assets[] = {'
for file; do
	case $file in
	*.html) type=text/html ;;
	*.css) type=text/css ;;
	*.js) type=text/javascript ;;
	*.svg) type=image/svg+xml ;;
	*)
		echo "$0: no content type for $file" >&2
		exit 1
		;;
	esac
	name=${file##*/}
	echo "{ \"/${name#index.html}\", \"$type; charset=utf-8\", (const unsigned char[]){"
	od -An -v -tu1 "$file" | sed -E 's/ *([0-9]+)/\1,/g'
	echo "}, $(wc -c <"$file") },"
done
echo '};'
