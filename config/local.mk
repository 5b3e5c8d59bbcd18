libvecmond_a_SOURCES += \
	config/address.c \
	config/draft.c config/draft.h \
	config/ini_file.c config/ini_file.h \
	config/lists.c \
	config/lookup.c \
	config/numbers.c \
	config/rewrites.c \
	config/settings.c \
	config/table.c config/table.h \
	config/values.c config/values.h \
	daemon/commands/check.c

tests_unit_tests_SOURCES += \
	tests/unit/config/address_test.c \
	tests/unit/config/reference_test.c \
	tests/unit/config/settings_test.c

if FUZZERS
check_PROGRAMS += tests/fuzz/settings
tests_fuzz_settings_LDFLAGS = -fsanitize=fuzzer
endif

man_MANS += docs/vecmond.conf.5
EXTRA_DIST += config/vecmond.conf docs/vecmond.conf.5 tests/fuzz/seeds/settings

# An operator's edits outlive both an install and an uninstall.
installed_conf = $(DESTDIR)$(sysconfdir)/vecmond/vecmond.conf

install-data-local:
	$(MKDIR_P) '$(installed_conf).d'
	test -e '$(installed_conf)' || $(INSTALL_DATA) $(srcdir)/config/vecmond.conf '$(installed_conf)'

uninstall-local:
	if cmp -s $(srcdir)/config/vecmond.conf '$(installed_conf)'; then rm '$(installed_conf)'; fi

include packaging/monitoring/local.mk
include tests/bench/local.mk
