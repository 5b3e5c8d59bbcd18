#include "tests/unit/unit.h"

#include "daemon/wire/shared_buffer.h"
#include "daemon/wire/snapshot_wire.h"
#include "tests/fakes/sample_snapshot.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

static int cross(const struct sample *sample, struct buffer_copy **copy, struct snapshot *ret)
{
	CLEANUP(shared_buffer_close) struct shared_buffer buffer = { 0 };

	free(*copy);
	ck_assert_int_eq(shared_buffer_open("test", &buffer), 0);
	ck_assert_int_eq(snapshot_post(&buffer, &sample->snapshot), 0);
	ck_assert_int_eq(shared_buffer_read(&buffer, copy), 0);
	return snapshot_decode(*copy, ret);
}

#define assert_same(array, count)                                                                  \
	ck_assert(decoded.count == sample->snapshot.count &&                                       \
		  memcmp((const char *)decoded.array, (const char *)sample->snapshot.array,        \
			 decoded.count * sizeof(*decoded.array)) == 0)

START_TEST(snapshot_arrives_as_it_was_sent)
{
	CLEANUP(sample_freep) struct sample *sample = sample_new(3, 5);
	CLEANUP(freep) struct buffer_copy *copy = NULL;
	struct snapshot decoded;

	ck_assert_int_eq(cross(sample, &copy, &decoded), 0);
	ck_assert_str_eq(decoded.status.microarch, "zen4");
	assert_same(counters.events, counters.event_count);
	assert_same(counters.counts, counters.count_count);
	assert_same(counters.groups, counters.group_count);
	assert_same(counters.pmus, counters.pmu_count);
	assert_same(cpus, cpu_count);
	assert_same(workloads, workload_count);
	assert_same(processes, process_count);
	assert_same(hot_sites, hot_site_count);
	assert_same(findings, finding_count);
	assert_same(strings.bytes, strings.size);
}
END_TEST

START_TEST(bad_text_is_repaired_and_a_bad_index_refused)
{
	CLEANUP(sample_freep) struct sample *sample = sample_new(1, 1);
	CLEANUP(freep) struct buffer_copy *copy = NULL;
	struct snapshot decoded;

	memcpy(sample->workloads[0].command, "a\xe2\x82", 4);
	memset(sample->workloads[0].workload, 'w', WORKLOAD_SIZE);
	ck_assert_int_eq(cross(sample, &copy, &decoded), 0);
	ck_assert_str_eq(decoded.workloads[0].command, "a\ufffd");
	ck_assert_uint_eq(strlen(decoded.workloads[0].workload), WORKLOAD_SIZE - 1);

	sample->processes[0].first_site = UINT32_MAX;
	ck_assert_int_eq(cross(sample, &copy, &decoded), -EBADMSG);
	sample->processes[0].first_site = 0;
	sample->counts[0].event = SAMPLE_EVENT_COUNT;
	ck_assert_int_eq(cross(sample, &copy, &decoded), -EBADMSG);
}
END_TEST

START_TEST(strings_are_written_only_when_they_have_changed)
{
	CLEANUP(shared_buffer_close) struct shared_buffer buffer = { 0 };
	CLEANUP(sample_freep) struct sample *sample = sample_new(1, 1);
	struct string_table *strings = &sample->snapshot.strings;
	string_id symbol = sample->hot_site.site.symbol;
	const char *const expected[] = { "dgemm", "dgemm", "sgemm" };

	ck_assert_int_eq(shared_buffer_open("test", &buffer), 0);
	for (size_t round = 0; round < ARRAY_LEN(expected); round++) {
		CLEANUP(freep) struct buffer_copy *copy = NULL;
		struct snapshot decoded;

		if (round == 1)
			strings->bytes[symbol] = 's'; /* Behind the table's back. */
		if (round == 2)
			string_intern(strings, "news");
		sample->findings[0].tid = (uint32_t)round;
		ck_assert_int_eq(snapshot_post(&buffer, &sample->snapshot), 0);
		ck_assert_int_eq(shared_buffer_read(&buffer, &copy), 0);
		ck_assert_int_eq(snapshot_decode(copy, &decoded), 0);
		ck_assert_str_eq(string_get(&decoded.strings, symbol), expected[round]);
		ck_assert_uint_eq(decoded.findings[0].tid, round);
	}
}
END_TEST

struct race {
	struct shared_buffer buffer;
	atomic_bool over;
};

/* The value of a copy's bytes also gives its size. */
static void *post_until_over(void *context)
{
	static unsigned char bytes[256 * 1001];
	struct race *race = context;

	for (unsigned char value = 1; !race->over; value = value % 255 + 1) {
		memset(bytes, value, sizeof(bytes));
		shared_buffer_write(&race->buffer, &PART(bytes, value * 1001), 1);
		usleep(100);
	}
	return NULL;
}

START_TEST(reader_never_sees_half_of_a_write)
{
	struct race race = { 0 };
	pthread_t writer;

	ck_assert_int_eq(shared_buffer_open("test", &race.buffer), 0);
	ck_assert_int_eq(pthread_create(&writer, NULL, post_until_over, &race), 0);
	for (uint64_t generation = 0; generation < 2000;) {
		CLEANUP(freep) struct buffer_copy *copy = NULL;

		if (shared_buffer_read(&race.buffer, &copy) < 0)
			continue;
		const unsigned char *bytes = copy->parts[0].iov_base;
		size_t size = copy->parts[0].iov_len;
		if (size != bytes[0] * 1001u || memcmp(bytes, bytes + 1, size - 1) != 0)
			ck_abort_msg("copy %ju is torn", (uintmax_t)copy->generation);
		generation = copy->generation;
	}
	race.over = true;
	pthread_join(writer, NULL);
	shared_buffer_close(&race.buffer);
}
END_TEST

START_TEST(reader_gives_up_on_a_writer_that_stopped_halfway)
{
	CLEANUP(shared_buffer_close) struct shared_buffer buffer = { 0 };
	CLEANUP(freep) struct buffer_copy *copy = NULL;

	ck_assert_int_eq(shared_buffer_open("test", &buffer), 0);
	ck_assert_int_eq(shared_buffer_read(&buffer, &copy), -ENODATA);
	ck_assert_int_lt(shared_buffer_write(&buffer, &(struct iovec){ NULL, 8 }, 1), 0);
	ck_assert_int_eq(shared_buffer_read(&buffer, &copy), -EBUSY);
	ck_assert_int_eq(shared_buffer_write(&buffer, &PART("text", 5), 1), 0);
	ck_assert_int_eq(shared_buffer_read(&buffer, &copy), 0);
}
END_TEST

START_TEST(reader_cannot_shrink_a_buffer_or_derail_its_writer)
{
	CLEANUP(shared_buffer_close) struct shared_buffer writer = { 0 };
	CLEANUP(shared_buffer_close) struct shared_buffer reader = { 0 };
	CLEANUP(freep) struct buffer_copy *copy = NULL;

	ck_assert_int_eq(shared_buffer_open("test", &writer), 0);
	ck_assert_int_eq(shared_buffer_attach(dup(writer.fd), &reader), 0);
	ck_assert_int_lt(ftruncate(reader.fd, 0), 0);
	*reader.generation = 77;
	ck_assert_int_eq(shared_buffer_write(&writer, &PART("text", 5), 1), 0);
	ck_assert_int_eq(shared_buffer_read(&reader, &copy), 0);
	ck_assert_uint_eq(copy->generation, 2);
	ck_assert_str_eq(copy->parts[0].iov_base, "text");
}
END_TEST

UNIT_SUITE("wire", snapshot_arrives_as_it_was_sent, bad_text_is_repaired_and_a_bad_index_refused,
	   strings_are_written_only_when_they_have_changed, reader_never_sees_half_of_a_write,
	   reader_gives_up_on_a_writer_that_stopped_halfway,
	   reader_cannot_shrink_a_buffer_or_derail_its_writer)
