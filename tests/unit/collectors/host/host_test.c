#include "tests/unit/unit.h"

#include <vecmond/host.h>
#include <vecmond/settings.h>
#include <vecmond/text.h>

#include <errno.h>

#define CPUS "sys/devices/system/cpu/"
#define PMUS "sys/bus/event_source/devices/"

static struct host *new_host(void)
{
	struct host *host;

	ck_assert_int_eq(host_new(unit_folder(), &host), 0);
	return host;
}

static void assert_chosen(const struct host *host, const struct cpu_choice *choice,
			  const char *expected)
{
	struct cpu_list list;
	char text[64];

	host_choose(host, choice, &list);
	cpu_list_format(&list, text, sizeof(text));
	ck_assert_str_eq(text, expected);
}

static void write_topology(unsigned cpu, const char *core, const char *siblings)
{
	char path[128];

	TEXT_FORMAT(path, CPUS "cpu%u/topology/core_id", cpu);
	unit_write(path, core);
	TEXT_FORMAT(path, CPUS "cpu%u/topology/thread_siblings_list", cpu);
	unit_write(path, siblings);
}

START_TEST(host_without_files_has_one_cpu)
{
	CLEANUP(host_freep) struct host *host = new_host();

	assert_chosen(host, &(struct cpu_choice){ .automatic = true }, "0");
	ck_assert_int_eq(host_perf_paranoid(host), 2);
}
END_TEST

START_TEST(isolated_and_tickless_cpus_are_chosen_only_by_name)
{
	struct cpu_choice named = { 0 };

	unit_write(CPUS "online", "0-3,130\n");
	unit_write(CPUS "isolated", "1\n");
	unit_write(CPUS "nohz_full", "3\n");
	CLEANUP(host_freep) struct host *host = new_host();

	assert_chosen(host, &(struct cpu_choice){ .automatic = true }, "0,2,130");
	cpu_list_parse("1,3-9", &named.list);
	assert_chosen(host, &named, "1,3");
}
END_TEST

START_TEST(cores_are_told_apart_where_their_ids_repeat)
{
	unit_write(CPUS "online", "0-2\n");
	write_topology(0, "5\n", "0,2\n");
	write_topology(1, "5\n", "1\n");
	write_topology(2, "5\n", "0,2\n");
	CLEANUP(host_freep) struct host *host = new_host();

	ck_assert(!host_refresh(host));
	unit_write(CPUS "online", "0-1\n");
	ck_assert(host_refresh(host));
	ck_assert_uint_eq(host_place(host, 0).core, 5);
	ck_assert_uint_ne(host_place(host, 1).core, 5);
	ck_assert_uint_eq(host_place(host, 2).core, 5);
}
END_TEST

START_TEST(x86_and_power_are_identified_by_the_first_cpuinfo_entry)
{
	unit_write("proc/cpuinfo", "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\n"
				   "model name\t: 12th Gen\nstepping\t: 7\n\nmodel\t\t: 1\n");
	CLEANUP(host_freep) struct host *x86 = new_host();
	ck_assert_str_eq(host_identity(x86)->vendor, "GenuineIntel");
	ck_assert_uint_eq(host_identity(x86)->family, 6);
	ck_assert_uint_eq(host_identity(x86)->model, 0x55);
	ck_assert_uint_eq(host_identity(x86)->stepping, 7);

	unit_write("proc/cpuinfo", "revision\t: 2.2 (pvr 004e 1202)\n\nmodel\t\t: 9006-22P\n");
	CLEANUP(host_freep) struct host *power = new_host();
	ck_assert_str_eq(host_identity(power)->vendor, "IBM");
	ck_assert_uint_eq(host_identity(power)->model, 0x4e);
}
END_TEST

START_TEST(each_arm_pmu_has_the_identity_of_its_own_cores)
{
	const struct host_pmu *pmus;

	unit_write(CPUS "online", "0-1\n");
	unit_write(CPUS "cpu0/regs/identification/midr_el1", "0x00000000410fd034\n");
	unit_write(CPUS "cpu1/regs/identification/midr_el1", "0x00000000411fd401\n");
	unit_write(PMUS "armv8_pmuv3_0/cpus", "0\n");
	unit_write(PMUS "armv8_pmuv3_0/type", "8\n");
	unit_write(PMUS "armv8_pmuv3_1/cpus", "1\n");
	unit_write(PMUS "armv8_pmuv3_1/type", "9\n");
	unit_write(PMUS "arm_spe_0/type", "10\n");
	CLEANUP(host_freep) struct host *host = new_host();

	ck_assert_uint_eq(host_pmus(host, &pmus), 2);
	ck_assert_uint_eq(pmus[0].identity.model, 0xd03);
	ck_assert_uint_eq(pmus[1].identity.model, 0xd40);
	ck_assert_uint_eq(pmus[1].type, 9);
	ck_assert(host_pmu_serves(&pmus[1], 1) && !host_pmu_serves(&pmus[1], 0));
}
END_TEST

START_TEST(each_refusal_has_its_own_cause_and_remedy)
{
	CLEANUP(host_freep) struct host *host = new_host();
	struct problem problem;

	host_explain_perf_error(host, -ENOENT, "cycles", &problem);
	ck_assert_str_has(problem.reason, "no PMU");
	host_explain_perf_error(host, -EACCES, "cycles", &problem);
	ck_assert_str_has(problem.reason, "lacks CAP_PERFMON");

	unit_write("proc/self/status", "Name:\tx\nCapEff:\t0000004000000000\n");
	host_explain_perf_error(host, -EACCES, "cycles", &problem);
	ck_assert_str_has(problem.reason, "security policy");

	unit_write("proc/sys/kernel/perf_event_paranoid", "4\n");
	host_explain_perf_error(host, -EACCES, "cycles", &problem);
	ck_assert_str_has(problem.remedy, "perf_event_paranoid=2");

	unit_write("sys/kernel/security/lockdown", "none integrity [confidentiality]\n");
	host_explain_perf_error(host, -EPERM, "cycles", &problem);
	ck_assert_str_has(problem.reason, "lockdown");

	host_explain_perf_error(host, -ENOBUFS, "the sampling timer", &problem);
	ck_assert_str_has(problem.reason, "locked memory");
	ck_assert_str_has(problem.remedy, "LimitMEMLOCK=");
}
END_TEST

UNIT_SUITE("host", host_without_files_has_one_cpu,
	   isolated_and_tickless_cpus_are_chosen_only_by_name,
	   cores_are_told_apart_where_their_ids_repeat,
	   x86_and_power_are_identified_by_the_first_cpuinfo_entry,
	   each_arm_pmu_has_the_identity_of_its_own_cores,
	   each_refusal_has_its_own_cause_and_remedy)
