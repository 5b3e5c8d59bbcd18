#!/bin/sh
# Prints the given event tables as C. Comments are dropped, and line numbers stay as they are.
set -eu
echo '#include "collectors/counters/tables/built_in_tables.h"'
echo 'const struct built_in_table built_in_tables[] = {'
for file; do
	echo "{ \"${file##*/}\","
	sed -e 's/ *#.*//' -e 's/  */ /g' -e 's/.*/"&\\n"/' "$file"
	echo '},'
done
echo '{ 0 } };'
