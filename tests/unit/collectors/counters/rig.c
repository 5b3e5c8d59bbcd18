#include "tests/unit/collectors/counters/rig.h"

#include <vecmond/text.h>

void rig_x86(const char *vendor, unsigned family, unsigned model, const char *online)
{
	char text[128];

	snprintf(text, sizeof(text), "vendor_id : %s\ncpu family : %u\nmodel : %u\n", vendor,
		 family, model);
	unit_write("proc/cpuinfo", text);
	unit_write(CPUS "online", online);
	unit_write(PMUS "cpu/type", "4");
}

void rig_skylakex(const char *online)
{
	rig_x86("GenuineIntel", 6, 0x55, online);
}

void rig_alderlake(void)
{
	unit_write("proc/cpuinfo", "vendor_id : GenuineIntel\ncpu family : 6\nmodel : 151\n");
	unit_write(CPUS "online", "0-1");
	unit_write(PMUS "cpu_core/type", "4");
	unit_write(PMUS "cpu_core/cpus", "0");
	unit_write(PMUS "cpu_atom/type", "10");
	unit_write(PMUS "cpu_atom/cpus", "1");
}

void rig_arm(unsigned part)
{
	char midr[32];

	TEXT_FORMAT(midr, "0x410f%03x0", part);
	unit_write(CPUS "cpu0/regs/identification/midr_el1", midr);
	unit_write(PMUS "armv8_pmuv3_0/type", "8");
	unit_write(PMUS "armv8_pmuv3_0/cpus", "0");
}

struct rig *rig_new(const char *script)
{
	struct rig *rig = calloc(1, sizeof(*rig));

	ck_assert_ptr_nonnull(rig);
	rig->perf = scripted_perf_new(
		"tick=1 rate=1000 cost=1 counters=4\ntype=0 cost=0\ntype=1 cost=0\n"
		"type=1 config=0 rate=1e9\non=self count=1e6");
	scripted_perf_add(rig->perf, script);
	rig->settings = (struct counter_settings){ .enabled = true,
						   .cpus.automatic = true,
						   .max_counters = 64,
						   .precise_cycles = true,
						   .self_test = true,
						   .table_directory = "/nonexistent" };
	rig->now_ns = 1000 * NS_PER_S;
	ck_assert_int_eq(host_new(unit_folder(), &rig->host), 0);
	ck_assert_int_eq(counters_new(rig->host, scripted_perf_ops(rig->perf), &rig->counters), 0);
	return rig;
}

void rig_adopt(struct rig *rig)
{
	struct problem problem = { 0 };
	struct event_plan *plan;

	ck_assert_msg(event_plan_new(rig->host, &rig->settings, &problem, &plan) == 0, "%s",
		      problem.reason);
	counters_adopt(rig->counters, plan);
	counters_status(rig->counters, &rig->status, &rig->precise);
}

struct rig *rig_start(const char *script)
{
	struct rig *rig = rig_new(script);

	rig_adopt(rig);
	return rig;
}

void rig_read(struct rig *rig, unsigned times)
{
	while (times--) {
		uint64_t turn_ns = rig->now_ns;

		rig->now_ns += NS_PER_S;
		while (turn_ns < rig->now_ns)
			turn_ns = counters_take_turns(rig->counters, turn_ns);
		host_refresh(rig->host);
		counters_read(rig->counters, rig->now_ns);
	}
	counters_status(rig->counters, &rig->status, &rig->precise);
}

static bool is_called(const struct event_record *event, const char *name)
{
	char full[128];

	TEXT_FORMAT(full, "%s %s %s", event->name, event->precision, event->width);
	return strcmp(event->precision[0] ? full : event->name, name) == 0;
}

const struct count_record *rig_count(const struct rig *rig, unsigned cpu, const char *name)
{
	struct counter_report report = counters_report(rig->counters);

	for (size_t i = 0; i < report.count_count; i++) {
		if (report.counts[i].cpu == cpu &&
		    is_called(&report.events[report.counts[i].event], name))
			return &report.counts[i];
	}
	return NULL;
}

const struct event_record *rig_event(const struct rig *rig, const char *name)
{
	struct counter_report report = counters_report(rig->counters);

	for (size_t i = 0; i < report.event_count; i++) {
		if (is_called(&report.events[i], name))
			return &report.events[i];
	}
	return NULL;
}

double rig_value(const struct rig *rig, unsigned cpu, const char *name)
{
	const struct count_record *count = rig_count(rig, cpu, name);

	if (!count)
		ck_abort_msg("CPU %u has no %s: %s", cpu, name, rig->status.problem.reason);
	return count->value;
}

void rig_free(struct rig *rig)
{
	counters_free(rig->counters);
	ck_assert_uint_eq(scripted_perf_count(rig->perf, ""), 0);
	scripted_perf_free(rig->perf);
	host_free(rig->host);
	free(rig);
}
