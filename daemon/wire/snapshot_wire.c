#include "daemon/wire/snapshot_wire.h"

#include "daemon/wire/shared_buffer.h"

#include <vecmond/cpu_list.h>
#include <vecmond/snapshot.h>
#include <vecmond/text.h>

#include <errno.h>
#include <string.h>
#include <unistr.h>

enum part {
	PART_STATUS,
	PART_EVENTS,
	PART_COUNTS,
	PART_GROUPS,
	PART_PMUS,
	PART_CPUS,
	PART_WORKLOADS,
	PART_PROCESSES,
	PART_HOT_SITES,
	PART_FINDINGS,
	PART_COUNT
};

int snapshot_post(struct shared_buffer *buffer, const struct snapshot *snapshot)
{
	const struct counter_report *counters = &snapshot->counters;
	const struct iovec parts[PART_COUNT] = {
		[PART_STATUS] = PART(&snapshot->status, 1),
		[PART_EVENTS] = PART(counters->events, counters->event_count),
		[PART_COUNTS] = PART(counters->counts, counters->count_count),
		[PART_GROUPS] = PART(counters->groups, counters->group_count),
		[PART_PMUS] = PART(counters->pmus, counters->pmu_count),
		[PART_CPUS] = PART(snapshot->cpus, snapshot->cpu_count),
		[PART_WORKLOADS] = PART(snapshot->workloads, snapshot->workload_count),
		[PART_PROCESSES] = PART(snapshot->processes, snapshot->process_count),
		[PART_HOT_SITES] = PART(snapshot->hot_sites, snapshot->hot_site_count),
		[PART_FINDINGS] = PART(snapshot->findings, snapshot->finding_count),
	};

	return shared_buffer_write(buffer, parts, PART_COUNT);
}

/* One invalid byte in a label would fail a whole scrape. */
static void repair(char *text, size_t size)
{
	text[size - 1] = '\0';
	if (u8_check((const uint8_t *)text, strlen(text)))
		text_format(text, size, "%s", text);
}

#define REPAIR(array) repair(array, sizeof(array))
#define BELOW(value, end) ((unsigned)(value) < (unsigned)(end))

static bool is_bool(const bool *flag)
{
	return *(const unsigned char *)flag <= 1;
}

static void repair_problem(struct problem *problem)
{
	REPAIR(problem->reason);
	REPAIR(problem->remedy);
}

static void repair_owner(struct owner *owner)
{
	REPAIR(owner->command);
	REPAIR(owner->workload);
	REPAIR(owner->workload_id);
	REPAIR(owner->executable);
}

static bool check_site(struct site *site)
{
	REPAIR(site->object);
	REPAIR(site->build_id);
	REPAIR(site->symbol);
	REPAIR(site->instruction);
	return is_bool(&site->has_offset);
}

static bool check_status(void *record)
{
	struct snapshot_status *status = record;

	REPAIR(status->host);
	REPAIR(status->microarch);
	REPAIR(status->scope);
	REPAIR(status->scope_warning);
	repair_problem(&status->reload_problem);
	repair_problem(&status->state_problem);
	for (int source = 0; source < SOURCE_COUNT; source++) {
		REPAIR(status->sources[source].backend);
		repair_problem(&status->sources[source].problem);
		if (!is_bool(&status->sources[source].up))
			return false;
	}
	return BELOW(status->detail, DETAIL_COUNT) && is_bool(&status->process_labels) &&
	       is_bool(&status->reload_failed);
}

static bool check_event(void *record)
{
	struct event_record *event = record;

	REPAIR(event->name);
	REPAIR(event->precision);
	REPAIR(event->width);
	REPAIR(event->pmu);
	REPAIR(event->group);
	REPAIR(event->native);
	REPAIR(event->unit);
	REPAIR(event->quality);
	REPAIR(event->help);
	return is_bool(&event->extra);
}

static bool check_count(void *record)
{
	return ((const struct count_record *)record)->cpu < CPUS_MAX;
}

static bool check_group(void *record)
{
	struct group_record *group = record;

	REPAIR(group->name);
	return group->cpu < CPUS_MAX;
}

static bool check_pmu(void *record)
{
	REPAIR(((struct pmu_record *)record)->name);
	return true;
}

static bool check_cpu(void *record)
{
	const struct cpu_record *cpu = record;

	return cpu->cpu < CPUS_MAX && is_bool(&cpu->online) && is_bool(&cpu->sampler.sampled);
}

static bool check_workload(void *record)
{
	struct workload_record *workload = record;

	REPAIR(workload->workload);
	REPAIR(workload->command);
	return true;
}

static bool check_process(void *record)
{
	struct process_record *process = record;

	repair_owner(&process->owner);
	REPAIR(process->build_id);
	return BELOW(process->verdict, VERDICT_COUNT) && is_bool(&process->exited);
}

static bool check_hot_site(void *record)
{
	struct hot_site_record *hot = record;

	return check_site(&hot->site) && BELOW(hot->class, CLASS_COUNT) &&
	       BELOW(hot->width, WIDTH_COUNT);
}

static bool check_finding(void *record)
{
	struct finding *finding = record;

	REPAIR(finding->id);
	REPAIR(finding->silence);
	REPAIR(finding->thread);
	REPAIR(finding->evidence.rule);
	REPAIR(finding->evidence.before);
	REPAIR(finding->evidence.after);
	REPAIR(finding->summary);
	REPAIR(finding->advice);
	repair_owner(&finding->owner);
	if (finding->suspect_count > SUSPECTS_MAX)
		return false;
	for (uint32_t i = 0; i < finding->suspect_count; i++)
		if (!check_site(&finding->suspects[i]))
			return false;
	return check_site(&finding->site) && BELOW(finding->kind, KIND_COUNT) &&
	       BELOW(finding->severity, SEVERITY_COUNT) && BELOW(finding->state, STATE_COUNT) &&
	       BELOW(finding->evidence.element, ELEMENT_COUNT);
}

static bool indexes_fit(const struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->counters.count_count; i++)
		if (snapshot->counters.counts[i].event >= snapshot->counters.event_count)
			return false;
	for (size_t i = 0; i < snapshot->process_count; i++) {
		const struct process_record *process = &snapshot->processes[i];

		if ((uint64_t)process->first_site + process->site_count > snapshot->hot_site_count)
			return false;
	}
	return true;
}

typedef bool record_check(void *record);

static void *checked_records(struct buffer_copy *copy, enum part part, size_t size,
			     record_check *check, size_t *ret_count)
{
	char *records = buffer_copy_records(copy, part, size, ret_count);

	for (size_t i = 0; records && i < *ret_count; i++)
		if (!check(records + i * size))
			return NULL;
	return records;
}

#define DECODE(part, array, count, check)                                                          \
	(((array) = checked_records(copy, part, sizeof(*(array)), check, &(count))) != NULL)

int snapshot_decode(struct buffer_copy *copy, struct snapshot *ret)
{
	struct snapshot s = { 0 };
	struct counter_report *counters = &s.counters;
	const struct snapshot_status *status;
	size_t status_count;

	if (!DECODE(PART_STATUS, status, status_count, check_status) || status_count != 1 ||
	    !DECODE(PART_EVENTS, counters->events, counters->event_count, check_event) ||
	    !DECODE(PART_COUNTS, counters->counts, counters->count_count, check_count) ||
	    !DECODE(PART_GROUPS, counters->groups, counters->group_count, check_group) ||
	    !DECODE(PART_PMUS, counters->pmus, counters->pmu_count, check_pmu) ||
	    !DECODE(PART_CPUS, s.cpus, s.cpu_count, check_cpu) ||
	    !DECODE(PART_WORKLOADS, s.workloads, s.workload_count, check_workload) ||
	    !DECODE(PART_HOT_SITES, s.hot_sites, s.hot_site_count, check_hot_site) ||
	    !DECODE(PART_PROCESSES, s.processes, s.process_count, check_process) ||
	    !DECODE(PART_FINDINGS, s.findings, s.finding_count, check_finding) || !indexes_fit(&s))
		return -EBADMSG;

	s.status = *status;
	*ret = s;
	return 0;
}
