AC_INIT([vecmond], [1.0.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AC_CANONICAL_HOST
AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_SED
PKG_PROG_PKG_CONFIG

AS_CASE([$host_cpu],
	[x86_64], [kernel_arch=x86],
	[aarch64], [kernel_arch=arm64],
	[powerpc*], [kernel_arch=powerpc],
	[riscv*], [kernel_arch=riscv],
	[s390*], [kernel_arch=s390],
	[kernel_arch=$host_cpu])
AC_SUBST([KERNEL_ARCH], [$kernel_arch])
AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])
AM_CONDITIONAL([ARM64], [test "$host_cpu" = aarch64])
AM_CONDITIONAL([REGISTERS], [test "$host_cpu" = x86_64 || test "$host_cpu" = aarch64])

PKG_CHECK_MODULES([DEPS], [libmicrohttpd >= 0.9.72 gnutls libsystemd libcjson libelf
	libbpf >= 1.0 zlib libcap libseccomp libcrypt ncursesw])
AC_SEARCH_LIBS([u8_mbtouc], [unistring], [], [AC_MSG_ERROR([libunistring is missing])])
AC_SEARCH_LIBS([fabs], [m])

# Only the symbolizer loads libdw, at run time, so DW_LIBS is not linked.
PKG_CHECK_MODULES([DW], [libdw])
# libiberty, which demangles, comes only as an archive. Distributions put its header in two places.
AC_CHECK_LIB([iberty], [cplus_demangle], [AC_SUBST([IBERTY_LIBS], [-liberty])],
	[AC_MSG_ERROR([libiberty is missing])])
AC_CHECK_HEADERS([libiberty/demangle.h])

PKG_CHECK_MODULES([CHECK], [check], [], [AC_MSG_WARN([Check is missing: make check will fail])])

AS_IF([test "$host_cpu" = x86_64],
	[AC_SEARCH_LIBS([ZydisDecoderDecodeFull], [Zydis], [], [AC_MSG_ERROR([Zydis 4 is missing])])])

AC_ARG_VAR([CLANG], [the compiler for BPF programs])
AC_ARG_VAR([BPFTOOL], [bpftool, which embeds the BPF object])
AM_COND_IF([REGISTERS], [
	AC_PATH_PROG([CLANG], [clang])
	AC_PATH_PROG([BPFTOOL], [bpftool], [], [$PATH:/usr/sbin:/sbin])
	AS_IF([test -z "$CLANG" || test -z "$BPFTOOL"], [AC_MSG_ERROR([clang or bpftool is missing])])])

# Few distributions package libperf. Without a package it is compiled from the kernel's sources.
AC_ARG_WITH([linux-source],
	[AS_HELP_STRING([--with-linux-source=PATH],
		[Linux source tree or tarball to compile libperf from, where it is not installed
		 @<:@/usr/src/linux-source-6.12.tar.xz@:>@])],
	[], [with_linux_source=/usr/src/linux-source-6.12.tar.xz])
PKG_CHECK_MODULES([LIBPERF], [libperf], [build_libperf=no], [build_libperf=yes])
AS_IF([test $build_libperf = yes && test ! -e "$with_linux_source"],
	[AC_MSG_ERROR([libperf is missing: install it or linux-source-6.12, or use --with-linux-source])])
AC_SUBST([LINUX_SOURCE], [$with_linux_source])
AM_CONDITIONAL([BUILD_LIBPERF], [test $build_libperf = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_ARG_ENABLE([fuzzers], [AS_HELP_STRING([--enable-fuzzers], [build libFuzzer targets (clang)])])
AM_CONDITIONAL([FUZZERS], [test "$enable_fuzzers" = yes])

AC_ARG_WITH([systemdsystemunitdir],
	[AS_HELP_STRING([--with-systemdsystemunitdir=DIR], [where the systemd units go])],
	[], [with_systemdsystemunitdir='${prefix}/lib/systemd/system'])
AC_SUBST([systemdsystemunitdir], [$with_systemdsystemunitdir])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
