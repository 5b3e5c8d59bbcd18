libvecmond_a_SOURCES += \
	daemon/server/exposition.c daemon/server/exposition.h \
	daemon/server/metric_table.c \
	daemon/server/metric_writers.c daemon/server/metric_writers.h \
	daemon/server/metrics.c daemon/server/metrics.h \
	daemon/server/supervisor.h \
	daemon/server/totals.h

tests_unit_tests_SOURCES += \
	tests/unit/server/reference_test.c

dist_doc_DATA += docs/metrics.md
