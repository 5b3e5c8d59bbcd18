#!/bin/sh
# Compiles libperf from the kernel's sources: libperf.sh TREE-OR-TARBALL KERNEL-ARCH OUTPUT-FOLDER
#
# The kernel's own makefile gives an archive that does not link alone, so this compiles the ten
# files that libperf needs. Only the public headers are copied, since tools/include shadows <linux/>.
set -eu
source=$1 arch=$2
rm -rf "$3"
mkdir -p "$3/objects"
out=$(cd "$3" && pwd)

if [ ! -d "$source" ]; then
	mkdir "$out/linux"
	tar -xf "$source" -C "$out/linux" --strip-components=1 --wildcards --no-wildcards-match-slash \
		'*/tools/lib' '*/tools/include' '*/tools/arch'
	source=$out/linux
fi
tools=$(cd "$source/tools" && pwd)

cd "$out/objects"
# shellcheck disable=SC2086 # CC and CFLAGS are lists of words.
$CC $CFLAGS -w -D_GNU_SOURCE -c -I"$tools/lib/perf/include" -I"$tools/lib" -I"$tools/include" \
	-I"$tools/arch/$arch/include" -I"$tools/arch/$arch/include/uapi" -I"$tools/include/uapi" \
	"$tools"/lib/perf/*.c "$tools/lib/zalloc.c" "$tools/lib/api/fd/array.c"
mkdir "$out/include"
cp -R "$tools/lib/perf/include/perf" "$out/include"
$AR rcs "$out/libperf.a" ./*.o
rm -rf "$out/objects" "$out/linux"
