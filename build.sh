#!/bin/bash
# Builds, runs and tests vecmond on Debian, installing the packages that each job needs.
set -euo pipefail
cd "$(dirname "$0")"

usage="Usage: ./build.sh [COMMAND]
  (none)              build build/vecmond
  example             build it, and let it report on a small example program
  run [ARGS]          run it in the foreground
  test                the unit tests, and the main paths from end to end: a few minutes
  test-more           the linters, sanitizers and fuzzers, and all other end-to-end tests
  lint [FILE]...      the linters
  unit                the unit tests, also under ASan and UBSan
  fuzz [SECONDS [TARGET]...]  the fuzz targets; by default a short seeded run
  e2e [PYTEST-ARGS]   the end-to-end tests
  test-guests [PYTEST-ARGS]   the tests that boot QEMU guests, and other releases
  test-slow [PYTEST-ARGS]     what CI leaves out: the soak, the whole corpus, every package
  test-fresh [--debian 12|13] [COMMAND]   run and test, in minimal Debian roots
  bench [ARGS]        the benchmarks, beside their peers
  deb                 build the Debian package in build/packages/deb"

export VECMOND_CACHE=${VECMOND_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/vecmond}
export PATH=/usr/lib/ccache:$PATH:/usr/sbin:/sbin
# With ccache, which the tests install, a fresh checkout compiles only what has changed.
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
python=/usr/bin/python3 # Debian's, which has Debian's modules.

build_packages=(autoconf automake bpftool clang gcc libbpf-dev libc6-dev libcap-dev libcjson-dev
	libcrypt-dev libdw-dev libelf-dev libgnutls28-dev libiberty-dev libmicrohttpd-dev
	libncurses-dev libseccomp-dev libsystemd-dev libunistring-dev libzydis-dev linux-source-6.12
	check make pkgconf xz-utils zlib1g-dev)
arm64_packages=(binutils-aarch64-linux-gnu gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
lint_packages=(clang-format-19 clang-tidy-19 eslint flake8 git mypy node-typescript shellcheck)
sanitizer_packages=(libclang-rt-dev llvm)
mapfile -t e2e_packages < <(grep -hv '^#' --exclude=slow tests/e2e/packages/*)
# What a newcomer's test command runs from end to end. It needs only tests/e2e/packages/main.
main_tests=(tests/e2e/test_{daemon,findings,http,jobs,tutorial}.py)

as_root() {
	if ((EUID == 0)); then "$@"; else sudo --preserve-env=VECMOND_CACHE,VECMOND_EVENT_FACTS "$@"; fi
}

# Installs what is missing, without starting the services that some test packages bring.
need() {
	local installed missing
	installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
	mapfile -t missing < <(printf '%s\n' "$@" | grep -vxFf <(echo "$installed") | grep . | sort -u)
	((${#missing[@]})) || return 0
	echo "Installing ${missing[*]}" >&2
	as_root build-aux/apt-install.sh "${missing[@]}" >&2
}

need_listed() {
	local packages
	mapfile -t packages < <(grep -hv '^#' "$@")
	need "${e2e_packages[@]}" "${packages[@]}"
}

# Unpacking the kernel tarball is slow, so every build folder shares one copy of libperf's sources.
linux_tools() {
	local tools=$VECMOND_CACHE/linux-tools-6.12
	if [[ ! -d $tools ]]; then
		mkdir -p "$tools.part"
		tar -xf /usr/src/linux-source-6.12.tar.xz -C "$tools.part" --strip-components=1 \
			linux-source-6.12/tools/{lib,include,arch}
		mv "$tools.part" "$tools"
	fi
	echo "$tools"
}

# build FOLDER MAKE-TARGET [CONFIGURE-ARGS]
build() {
	need "${build_packages[@]}"
	[[ -e configure && -e Makefile.in ]] || autoreconf --install
	mkdir -p "$1"
	if [[ ! -e $1/Makefile ]]; then
		local configure tools
		configure=$(realpath --relative-to="$1" configure)
		tools=$(linux_tools)
		(cd "$1" && "$configure" --quiet --sysconfdir=/etc --localstatedir=/var \
			--enable-werror --with-linux-source="$tools" "${@:3}")
	fi
	make --no-print-directory -s -C "$1" -j "$(nproc)" "$2"
}

# Some of the tests' programs are arm64 code on any host.
build_tests() {
	need ccache "${arm64_packages[@]}"
	build build test-programs
}

build_sanitized() {
	need ccache "${arm64_packages[@]}" "${sanitizer_packages[@]}"
	build build/asan test-programs --enable-fuzzers CC=clang CFLAGS="-g -O1 \
		-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all"
}

lint() {
	need "${lint_packages[@]}"
	build_tests
	build-aux/lint.sh "$@"
}

plain_unit() {
	build_tests
	srcdir=$PWD build/tests/unit-tests
}

sanitized_unit() {
	build_sanitized
	srcdir=$PWD build/asan/tests/unit-tests
}

unit() {
	plain_unit
	sanitized_unit
}

fuzz() {
	build_sanitized
	tests/fuzz/run.sh build/asan "$@"
}

# pytest FOLDER [PYTEST-ARGS]: as root, which namespaces and BPF need.
pytest() {
	as_root env PYTHONDONTWRITEBYTECODE=1 $python -m pytest -o "testpaths=$1" "${@:2}"
}

# Most of these tests wait, so several files run at once. -n 0 runs one test at a time.
e2e_at_once() {
	pytest tests/e2e -n auto --maxprocesses 4 --dist loadfile "$@"
}

e2e() {
	need "${e2e_packages[@]}"
	build_tests
	e2e_at_once "$@"
}

test_main() {
	local packages
	mapfile -t packages < <(grep -v '^#' tests/e2e/packages/main)
	need "${build_packages[@]}" ccache "${arm64_packages[@]}" "${packages[@]}"
	plain_unit
	e2e_at_once "${main_tests[@]}"
}

test_more() {
	for step in lint sanitized_unit fuzz; do $step; done
	e2e "${main_tests[@]/#/--ignore=}"
}

test_guests() {
	need_listed tests/guests/packages
	build_tests
	pytest tests/guests "$@"
}

# What gives figures for the manual has the machine to itself, after the rest.
test_slow() {
	local status=0
	need_listed tests/e2e/packages/slow tests/guests/packages
	build_tests
	if (($#)); then
		pytest "tests/e2e tests/guests" -m slow "$@" || status=$?
	else
		pytest "tests/guests tests/e2e" -m "slow and not alone" -n 3 --dist loadfile || status=$?
		pytest tests/e2e -m "slow and alone" -s || status=$?
	fi
	return $status
}

test_fresh() {
	need ccache git iproute2 libopenblas0-pthread mmdebstrap prometheus python3-numpy
	as_root env PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests/e2e $python -u tests/guests/fresh.py "$@"
}

bench() {
	need_listed tests/e2e/packages/slow tests/bench/packages
	build_tests
	as_root env PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests/e2e $python tests/bench/bench.py "$@"
}

case ${1:-build} in
build) build build all ;;
run)
	build build all
	((EUID == 0)) || exec sudo build/vecmond --config /dev/null "${@:2}"
	exec build/vecmond --config /dev/null "${@:2}"
	;;
example)
	build build all
	cc -g -O2 -o build/heat docs/examples/heat.c
	exec build/vecmond stat -- build/heat
	;;
test) test_main ;;
lint | unit | fuzz | e2e | bench) "$@" ;;
deb)
	need build-essential debhelper
	build build deb
	;;
test-more | test-guests | test-slow | test-fresh) "${1/-/_}" "${@:2}" ;;
-h | --help) echo "$usage" ;;
*)
	echo "$usage" >&2
	exit 2
	;;
esac
