libvecmond_a_SOURCES += \
	config/address.c \
	config/draft.c config/draft.h \
	config/ini_file.c config/ini_file.h \
	config/libraries.c \
	config/lists.c \
	config/lookup.c \
	config/numbers.c \
	config/rewrites.c \
	config/runtimes.c \
	config/settings.c \
	config/table.c config/table.h \
	config/values.c config/values.h

EXTRA_DIST += config/vecmond.conf build-aux/embed-libraries.awk config/libraries/known.libraries

nodist_libvecmond_a_SOURCES += config/known_libraries.c
CLEANFILES += config/known_libraries.c

config/known_libraries.c: build-aux/embed-libraries.awk config/libraries/known.libraries
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(AWK) -f $^ >$@.part && mv $@.part $@

# Built in, and installed as the reference for a site's own.
dist_doc_DATA += config/runtimes/known.runtimes
nodist_libvecmond_a_SOURCES += config/known_runtimes.c
CLEANFILES += config/known_runtimes.c

config/known_runtimes.c: config/runtimes/known.runtimes
	$(AM_V_GEN)$(MKDIR_P) $(@D) && { echo 'const char known_runtimes_text[] ='; \
		sed 's/^#.*//; s/["\\?]/\\&/g; s/.*/"&\\n"/' $<; echo ';'; } >$@.part && mv $@.part $@

# An operator's edits outlive both an install and an uninstall.
installed_conf = $(DESTDIR)$(sysconfdir)/vecmond/vecmond.conf

install-data-local:
	$(MKDIR_P) '$(installed_conf).d'
	test -e '$(installed_conf)' || $(INSTALL_DATA) $(srcdir)/config/vecmond.conf '$(installed_conf)'

uninstall-local:
	if cmp -s $(srcdir)/config/vecmond.conf '$(installed_conf)'; then rm '$(installed_conf)'; fi

# The first table that fits a CPU is taken, so the catch-all for Arm comes last. They are installed
# as examples for an operator's own.
eventsdir = $(docdir)/events
dist_events_DATA = \
	config/events/ampereone.events \
	config/events/broadwell.events \
	config/events/bulldozer.events \
	config/events/core2.events \
	config/events/crestmont.events \
	config/events/goldencove.events \
	config/events/gracemont.events \
	config/events/haswell.events \
	config/events/icelake.events \
	config/events/ivybridge.events \
	config/events/k10.events \
	config/events/lioncove.events \
	config/events/nehalem.events \
	config/events/neoverse-n1.events \
	config/events/neoverse-n2.events \
	config/events/neoverse-v1.events \
	config/events/power10.events \
	config/events/power9.events \
	config/events/sandybridge.events \
	config/events/sapphirerapids.events \
	config/events/skylake.events \
	config/events/skylakex.events \
	config/events/skymont.events \
	config/events/zen1.events \
	config/events/zen2.events \
	config/events/zen4.events \
	config/events/zen5.events \
	config/events/armv8.events

tests_unit_tests_SOURCES += \
	tests/unit/config/address_test.c \
	tests/unit/config/reference_test.c \
	tests/unit/config/runtimes_test.c \
	tests/unit/config/settings_test.c
