libvecmond_a_SOURCES += \
	daemon/service/announce.c daemon/service/announce.h \
	daemon/service/host_verdict.c daemon/service/host_verdict.h \
	daemon/service/job_search.c daemon/service/job_search.h \
	daemon/service/job_watch.c daemon/service/job_watch.h \
	daemon/service/listeners.c daemon/service/listeners.h \
	daemon/service/profile_supply.c daemon/service/profile_supply.h \
	daemon/service/service.c daemon/service/service.h \
	daemon/service/status.c daemon/service/status.h \
	daemon/service/supervisor.c daemon/service/supervisor.h \
	daemon/service/usage.c daemon/service/usage.h

tests_unit_tests_SOURCES += \
	tests/unit/daemon/service/host_verdict_test.c \
	tests/unit/daemon/service/supervisor_test.c
