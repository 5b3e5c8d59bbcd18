/* A made-up host with counters on it. Each read is one second after the last. */
#pragma once

#include "tests/fakes/scripted_perf.h"
#include "tests/unit/unit.h"

#include <vecmond/counters.h>
#include <vecmond/host.h>
#include <vecmond/settings.h>

#define CPUS "sys/devices/system/cpu/"
#define PMUS "sys/bus/event_source/devices/"

#define ck_assert_near(value, expected) ck_assert_double_eq_tol(value, expected, (expected) * 1e-6)

struct rig {
	struct host *host;
	struct scripted_perf *perf;
	struct counter_settings settings;
	struct counters *counters;
	uint64_t now_ns;
	struct source_status status;
	struct source_status precise;
};

/* These describe the host, before rig_new(). */
void rig_x86(const char *vendor, unsigned family, unsigned model, const char *online);
void rig_skylakex(const char *online);
void rig_alderlake(void); /* CPU 0 is a P-core, of PMU type 4, and CPU 1 an E-core, of type 10. */
void rig_arm(unsigned part); /* One CPU, and a PMU of type 8. */

/* Unless the script says otherwise, events count 1000 a second on 4 counters. The settings put
 * no limit on counters, so that the kernel multiplexes them. */
struct rig *rig_new(const char *script);

/* Starts counting with the settings, or moves to them. */
void rig_adopt(struct rig *rig);

/* rig_new(), then rig_adopt(). */
struct rig *rig_start(const char *script);

void rig_read(struct rig *rig, unsigned times);

/* name is as "cycles" or "flops f64 256". NULL if there is no such record. */
const struct count_record *rig_count(const struct rig *rig, unsigned cpu, const char *name);
const struct event_record *rig_event(const struct rig *rig, const char *name);

/* Fails the test if there is no such record. */
double rig_value(const struct rig *rig, unsigned cpu, const char *name);

/* Fails the test if a counter is left open. */
void rig_free(struct rig *rig);
