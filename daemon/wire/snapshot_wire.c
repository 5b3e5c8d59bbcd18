#include "daemon/wire/snapshot_wire.h"

#include "daemon/wire/shared_buffer.h"

#include <vecmond/record.h>
#include <vecmond/snapshot.h>

#include <errno.h>
#include <string.h>
#include <unistr.h>

/* The strings come first, where they can stay while the rest is written anew. */
enum { PART_STRINGS, PART_STATUS, PART_FIRST_ARRAY };

#define ARRAY(pointer, count, fields, bulk)                                                        \
	{ offsetof(struct snapshot, pointer), offsetof(struct snapshot, count),                    \
	  sizeof(*((struct snapshot *)0)->pointer), fields, bulk }

static const struct array {
	size_t pointer; /* Offsets in the snapshot. */
	size_t count;
	size_t record_size;
	const struct field *fields;
	unsigned bulk; /* 0 if every reader gets it. */
} arrays[] = {
	ARRAY(counters.events, counters.event_count, event_fields, 0),
	ARRAY(counters.counts, counters.count_count, count_fields, BULK_CPUS),
	ARRAY(counters.groups, counters.group_count, group_fields, BULK_CPUS),
	ARRAY(counters.pmus, counters.pmu_count, pmu_fields, 0),
	ARRAY(cpus, cpu_count, cpu_fields, BULK_CPUS),
	ARRAY(workloads, workload_count, workload_fields, 0),
	ARRAY(plain_workloads, plain_workload_count, workload_fields, 0),
	ARRAY(processes, process_count, process_fields, BULK_PROCESSES),
	ARRAY(hot_sites, hot_site_count, hot_site_fields, BULK_PROCESSES),
	ARRAY(findings, finding_count, finding_fields, 0),
	ARRAY(jobs, job_count, job_fields, BULK_JOBS),
	ARRAY(administrators, administrator_count, NULL, 0),
};

int snapshot_post(struct shared_buffer *buffer, const struct snapshot *snapshot)
{
	const char *base = (const char *)snapshot;
	struct iovec parts[PART_FIRST_ARRAY + ARRAY_LEN(arrays)] = {
		[PART_STRINGS] = PART(snapshot->strings.bytes, snapshot->strings.size),
		[PART_STATUS] = PART(&snapshot->status, 1),
	};

	for (size_t i = 0; i < ARRAY_LEN(arrays); i++) {
		struct iovec *part = &parts[PART_FIRST_ARRAY + i];

		memcpy(&part->iov_base, base + arrays[i].pointer, sizeof(void *));
		part->iov_len = *(const size_t *)(base + arrays[i].count) * arrays[i].record_size;
	}
	return shared_buffer_update(buffer, parts, ARRAY_LEN(parts), snapshot->strings.generation);
}

unsigned snapshot_parts_with(unsigned bulk)
{
	unsigned parts = 0;

	for (size_t i = 0; i < ARRAY_LEN(arrays); i++)
		if (arrays[i].bulk & bulk)
			parts |= 1u << (PART_FIRST_ARRAY + i);
	return parts;
}

static bool decode_strings(struct buffer_copy *copy, struct string_table *strings)
{
	strings->bytes = buffer_copy_records(copy, PART_STRINGS, 1, &strings->size);
	return strings->size == 0 || (!strings->bytes[strings->size - 1] &&
				      !u8_check((const uint8_t *)strings->bytes, strings->size));
}

static bool decode_status(struct buffer_copy *copy, struct snapshot_status *status)
{
	if (copy->parts[PART_STATUS].iov_len != sizeof(*status))
		return false;
	memcpy(status, copy->parts[PART_STATUS].iov_base, sizeof(*status));
	for (enum source source = 0; source < SOURCE_COUNT; source++)
		if (!record_check(source_fields, &status->sources[source]))
			return false;
	return record_check(status_fields, status) &&
	       record_check(problem_fields, &status->reload_problem) &&
	       record_check(problem_fields, &status->state_problem);
}

static bool decode_array(struct buffer_copy *copy, size_t index, struct snapshot *snapshot)
{
	const struct array *array = &arrays[index];
	size_t *count = (size_t *)((char *)snapshot + array->count);
	char *records =
		buffer_copy_records(copy, PART_FIRST_ARRAY + index, array->record_size, count);

	memcpy((char *)snapshot + array->pointer, (void *)&records, sizeof(records));
	for (size_t i = 0; records && array->fields && i < *count; i++)
		if (!record_check(array->fields, records + i * array->record_size))
			return false;
	return records;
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

int snapshot_decode(struct buffer_copy *copy, struct snapshot *ret)
{
	struct snapshot snapshot = { 0 };
	bool valid =
		decode_strings(copy, &snapshot.strings) && decode_status(copy, &snapshot.status);

	for (size_t i = 0; valid && i < ARRAY_LEN(arrays); i++)
		valid = decode_array(copy, i, &snapshot);
	if (!valid || !indexes_fit(&snapshot))
		return -EBADMSG;
	*ret = snapshot;
	return 0;
}
