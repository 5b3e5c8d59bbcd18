bin_PROGRAMS = vecmond
vecmond_SOURCES = daemon/main.c
libvecmond_a_SOURCES += daemon/dispatch.c

include daemon/analysis/local.mk
include daemon/commands/local.mk
include daemon/commands/doctor/local.mk
include daemon/commands/stat/local.mk
include daemon/estimates/local.mk
include daemon/formats/local.mk
include daemon/history/local.mk
include daemon/os/local.mk
include daemon/pipeline/local.mk
include daemon/profiles/local.mk
include daemon/resolver/local.mk
include daemon/rules/local.mk
include daemon/server/local.mk
include daemon/server/web/local.mk
include daemon/service/local.mk
include daemon/stacks/local.mk
include daemon/state/local.mk
include daemon/symbolizer/local.mk
include daemon/wire/local.mk
include daemon/workloads/local.mk
