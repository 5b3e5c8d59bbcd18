# One dependency graph for the program and its tests. Everything but main() goes into
# libvecmond.a, which the tests link too. Each folder's local.mk lists that folder's files.

AM_CPPFLAGS = -include config.h -I$(srcdir)/include -I$(srcdir) \
	-DSYSCONFDIR='"$(sysconfdir)"' -DLOCALSTATEDIR='"$(localstatedir)"' \
	$(DEPS_CFLAGS) $(DW_CFLAGS) $(LIBPERF_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes \
	-Wstrict-prototypes -Wvla $(WERROR) -ffunction-sections -fdata-sections
AM_LDFLAGS = -Wl,--gc-sections -Wl,--as-needed
LDADD = libvecmond.a $(LIBPERF_LIBS) $(DEPS_LIBS) $(IBERTY_LIBS)
ARFLAGS = cr

noinst_LIBRARIES = libvecmond.a
libvecmond_a_SOURCES =
nodist_libvecmond_a_SOURCES =
tests_unit_tests_SOURCES =
check_PROGRAMS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = build.sh build-aux/apt-install.sh build-aux/libperf.sh \
	build-aux/includes build-aux/lint-includes.py build-aux/lint.sh include
dist_doc_DATA = CHANGELOG.md CONTRIBUTING.md README.md

if BUILD_LIBPERF
AM_CPPFLAGS += -isystem libperf/include
LDADD += libperf/libperf.a
BUILT_SOURCES += libperf/libperf.a

libperf/libperf.a: $(srcdir)/build-aux/libperf.sh
	$(AM_V_GEN)CC='$(CC)' AR='$(AR)' CFLAGS='$(CFLAGS)' $< $(LINUX_SOURCE) $(KERNEL_ARCH) libperf
endif

clean-local:
	rm -rf libperf

# For clang-tidy, which runs in the source folder.
print-flags:
	@echo $(DEFS) -std=gnu11 -I$(abs_builddir) \
		$(patsubst libperf/%,$(abs_builddir)/libperf/%,$(subst -I$(srcdir),-I.,$(AM_CPPFLAGS)))

include common/local.mk
include config/local.mk
include collectors/host/local.mk
include collectors/counters/local.mk
include collectors/registers/local.mk
include collectors/inspect/local.mk
include collectors/replay/local.mk
include collectors/tracer/local.mk
include daemon/local.mk
include docs/local.mk
include packaging/local.mk
include tests/local.mk
include tests/bench/local.mk
include tests/fuzz/local.mk
include tests/unit/local.mk
include tests/workloads/local.mk
