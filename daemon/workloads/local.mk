libvecmond_a_SOURCES += \
	daemon/workloads/accounts.c daemon/workloads/accounts.h \
	daemon/workloads/cgroup_name.c daemon/workloads/cgroup_name.h \
	daemon/workloads/job_cgroup.c daemon/workloads/job_cgroup.h \
	daemon/workloads/cpu_demand.c daemon/workloads/cpu_demand.h \
	daemon/workloads/job_identity.c daemon/workloads/job_identity.h \
	daemon/workloads/node.c daemon/workloads/node.h \
	daemon/workloads/users.c daemon/workloads/users.h \
	daemon/workloads/workload_names.c daemon/workloads/workload_names.h

tests_unit_tests_SOURCES += \
	tests/unit/daemon/workloads/job_cgroup_test.c \
	tests/unit/daemon/workloads/users_test.c \
	tests/unit/daemon/workloads/workload_names_test.c
