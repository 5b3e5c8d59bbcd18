libvecmond_a_SOURCES += \
	daemon/formats/json/builder.c daemon/formats/json/builder.h \
	daemon/formats/json/cpus.c \
	daemon/formats/json/findings.c \
	daemon/formats/json/jobs.c \
	daemon/formats/json/json.h \
	daemon/formats/json/operations.c \
	daemon/formats/json/operations.h \
	daemon/formats/json/parts.c daemon/formats/json/parts.h \
	daemon/formats/json/processes.c \
	daemon/formats/json/reader.c daemon/formats/json/reader.h \
	daemon/formats/json/records.c daemon/formats/json/records.h \
	daemon/formats/json/silence.c daemon/formats/json/silence.h \
	daemon/formats/json/status.c \
	daemon/formats/metrics/exposition.c daemon/formats/metrics/exposition.h \
	daemon/formats/metrics/job_writers.c \
	daemon/formats/metrics/metric_table.c \
	daemon/formats/metrics/metric_writers.c daemon/formats/metrics/metric_writers.h \
	daemon/formats/metrics/metrics.c daemon/formats/metrics/metrics.h \
	daemon/formats/metrics/totals.h \
	daemon/formats/pprof/pprof.c daemon/formats/pprof/pprof.h \
	daemon/formats/pprof/protobuf.c daemon/formats/pprof/protobuf.h \
	daemon/formats/pprof/thinning.c daemon/formats/pprof/thinning.h

tests_unit_tests_SOURCES += \
	tests/unit/daemon/formats/json/json_test.c \
	tests/unit/daemon/formats/json/silence_test.c \
	tests/unit/daemon/formats/metrics/exposition_test.c \
	tests/unit/daemon/formats/metrics/metrics_test.c \
	tests/unit/daemon/formats/metrics/reference_test.c \
	tests/unit/daemon/formats/pprof/pprof_test.c
