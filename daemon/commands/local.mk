libvecmond_a_SOURCES += \
	daemon/commands/check.c \
	daemon/commands/client/http.c daemon/commands/client/http.h \
	daemon/commands/client/prometheus.c daemon/commands/client/prometheus.h \
	daemon/commands/client/target.c daemon/commands/client/target.h \
	daemon/commands/client/url.c daemon/commands/client/url.h \
	daemon/commands/client/vector_reader.c daemon/commands/client/vector_reader.h \
	daemon/commands/command_line.c \
	daemon/commands/commands.h \
	daemon/commands/daemon.c \
	daemon/commands/job/fleet_job.c daemon/commands/job/fleet_job.h \
	daemon/commands/job/fleet_json.c \
	daemon/commands/job/fleet_output.h \
	daemon/commands/job/fleet_text.c \
	daemon/commands/job/host_differences.c daemon/commands/job/host_differences.h \
	daemon/commands/job/host_runs.c daemon/commands/job/host_runs.h \
	daemon/commands/job/job.c \
	daemon/commands/job/account_text.c daemon/commands/job/account_text.h \
	daemon/commands/job/job_list.c daemon/commands/job/job_list.h \
	daemon/commands/job/job_request.c daemon/commands/job/job_request.h \
	daemon/commands/job/jobs.c \
	daemon/commands/job/kept_records.c daemon/commands/job/kept_records.h \
	daemon/commands/job/main_reason.c daemon/commands/job/main_reason.h \
	daemon/commands/job/owner_names.c daemon/commands/job/owner_names.h \
	daemon/commands/job/run_sum.c daemon/commands/job/run_sum.h \
	daemon/commands/job/job_text.c daemon/commands/job/job_text.h \
	daemon/commands/list/list.c \
	daemon/commands/list/listing.c daemon/commands/list/listing.h \
	daemon/commands/list/listing_json.c \
	daemon/commands/list/listing_text.c \
	daemon/commands/output.c daemon/commands/output.h \
	daemon/commands/top/details.c \
	daemon/commands/top/draw.c \
	daemon/commands/top/model.c daemon/commands/top/model.h \
	daemon/commands/top/screen.c daemon/commands/top/screen.h \
	daemon/commands/top/table.c \
	daemon/commands/top/text.h \
	daemon/commands/top/top.c

tests_unit_tests_SOURCES += \
	tests/unit/daemon/commands/job/job_text_test.c \
	tests/unit/daemon/commands/client/target_test.c \
	tests/unit/daemon/commands/client/vector_reader_test.c \
	tests/unit/daemon/commands/job/kept_records_test.c \
	tests/unit/daemon/commands/top/top_test.c
