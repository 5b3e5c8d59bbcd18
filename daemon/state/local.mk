libvecmond_a_SOURCES += \
	daemon/state/baselines_json.c daemon/state/baselines_json.h \
	daemon/state/document.c daemon/state/document.h \
	daemon/state/findings_json.c daemon/state/findings_json.h \
	daemon/state/persistence.c daemon/state/persistence.h \
	daemon/state/state_file.c daemon/state/state_file.h

tests_unit_tests_SOURCES += \
	tests/unit/daemon/state/document_test.c \
	tests/unit/daemon/state/state_file_test.c
