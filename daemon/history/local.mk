libvecmond_a_SOURCES += \
	daemon/history/history.c daemon/history/history.h \
	daemon/history/history_json.c daemon/history/history_json.h \
	daemon/history/history_ring.c daemon/history/history_ring.h

tests_unit_tests_SOURCES += \
	tests/unit/daemon/history/history_test.c
