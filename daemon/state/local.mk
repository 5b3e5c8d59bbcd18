libvecmond_a_SOURCES += \
	daemon/state/baselines_json.c daemon/state/baselines_json.h \
	daemon/state/document.c daemon/state/document.h \
	daemon/state/persistence.c daemon/state/persistence.h \
	daemon/state/state_directory.c daemon/state/state_directory.h \
	daemon/state/stored.c daemon/state/stored.h \
	daemon/state/stored_files.c

tests_unit_tests_SOURCES += \
	tests/unit/daemon/state/document_test.c \
	tests/unit/daemon/state/persistence_test.c
