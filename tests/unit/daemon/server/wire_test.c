#include "tests/unit/unit.h"

#include "daemon/server/board.h"
#include "daemon/server/snapshot_wire.h"
#include "tests/unit/daemon/server/sample.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

static int cross(const struct sample *sample, struct posting **posting, struct snapshot *ret)
{
	CLEANUP(board_close) struct board board = { 0 };

	free(*posting);
	ck_assert_int_eq(board_open("test", &board), 0);
	ck_assert_int_eq(snapshot_post(&board, &sample->snapshot), 0);
	ck_assert_int_eq(board_read(&board, posting), 0);
	return snapshot_decode(*posting, ret);
}

#define assert_same(array, count)                                                                  \
	ck_assert(copy.count == sample->snapshot.count &&                                          \
		  memcmp((const char *)copy.array, (const char *)sample->snapshot.array,           \
			 copy.count * sizeof(*copy.array)) == 0)

START_TEST(snapshot_arrives_as_it_was_sent)
{
	CLEANUP(sample_freep) struct sample *sample = sample_new(3, 5);
	CLEANUP(freep) struct posting *posting = NULL;
	struct snapshot copy;

	ck_assert_int_eq(cross(sample, &posting, &copy), 0);
	ck_assert_str_eq(copy.status.microarch, "zen4");
	assert_same(counters.events, counters.event_count);
	assert_same(counters.counts, counters.count_count);
	assert_same(counters.groups, counters.group_count);
	assert_same(counters.pmus, counters.pmu_count);
	assert_same(cpus, cpu_count);
	assert_same(workloads, workload_count);
	assert_same(processes, process_count);
	assert_same(hot_sites, hot_site_count);
	assert_same(findings, finding_count);
}
END_TEST

START_TEST(bad_text_is_repaired_and_a_bad_index_refused)
{
	CLEANUP(sample_freep) struct sample *sample = sample_new(1, 1);
	CLEANUP(freep) struct posting *posting = NULL;
	struct snapshot copy;

	memcpy(sample->workloads[0].command, "a\xe2\x82", 4);
	memset(sample->workloads[0].workload, 'w', WORKLOAD_SIZE);
	ck_assert_int_eq(cross(sample, &posting, &copy), 0);
	ck_assert_str_eq(copy.workloads[0].command, "a\ufffd");
	ck_assert_uint_eq(strlen(copy.workloads[0].workload), WORKLOAD_SIZE - 1);

	sample->processes[0].first_site = UINT32_MAX;
	ck_assert_int_eq(cross(sample, &posting, &copy), -EBADMSG);
	sample->processes[0].first_site = 0;
	sample->counts[0].event = SAMPLE_EVENT_COUNT;
	ck_assert_int_eq(cross(sample, &posting, &copy), -EBADMSG);
}
END_TEST

struct race {
	struct board board;
	atomic_bool over;
};

/* The value of a posting's bytes also gives its size. */
static void *post_until_over(void *context)
{
	static unsigned char bytes[256 * 1001];
	struct race *race = context;

	for (unsigned char value = 1; !race->over; value = value % 255 + 1) {
		memset(bytes, value, sizeof(bytes));
		board_post(&race->board, &PART(bytes, value * 1001), 1);
		usleep(100);
	}
	return NULL;
}

START_TEST(reader_never_sees_half_of_a_posting)
{
	struct race race = { 0 };
	pthread_t writer;

	ck_assert_int_eq(board_open("test", &race.board), 0);
	ck_assert_int_eq(pthread_create(&writer, NULL, post_until_over, &race), 0);
	for (uint64_t generation = 0; generation < 2000;) {
		CLEANUP(freep) struct posting *posting = NULL;

		if (board_read(&race.board, &posting) < 0)
			continue;
		const unsigned char *bytes = posting->parts[0].iov_base;
		size_t size = posting->parts[0].iov_len;
		if (size != bytes[0] * 1001u || memcmp(bytes, bytes + 1, size - 1) != 0)
			ck_abort_msg("posting %ju is torn", (uintmax_t)posting->generation);
		generation = posting->generation;
	}
	race.over = true;
	pthread_join(writer, NULL);
	board_close(&race.board);
}
END_TEST

START_TEST(reader_gives_up_on_a_writer_that_stopped_halfway)
{
	CLEANUP(board_close) struct board board = { 0 };
	CLEANUP(freep) struct posting *posting = NULL;

	ck_assert_int_eq(board_open("test", &board), 0);
	ck_assert_int_eq(board_read(&board, &posting), -ENODATA);
	ck_assert_int_lt(board_post(&board, &(struct iovec){ NULL, 8 }, 1), 0);
	ck_assert_int_eq(board_read(&board, &posting), -EBUSY);
	ck_assert_int_eq(board_post(&board, &PART("text", 5), 1), 0);
	ck_assert_int_eq(board_read(&board, &posting), 0);
}
END_TEST

START_TEST(reader_cannot_shrink_a_board_or_derail_its_writer)
{
	CLEANUP(board_close) struct board writer = { 0 };
	CLEANUP(board_close) struct board reader = { 0 };
	CLEANUP(freep) struct posting *posting = NULL;

	ck_assert_int_eq(board_open("test", &writer), 0);
	ck_assert_int_eq(board_attach(dup(writer.fd), &reader), 0);
	ck_assert_int_lt(ftruncate(reader.fd, 0), 0);
	*reader.generation = 77;
	ck_assert_int_eq(board_post(&writer, &PART("text", 5), 1), 0);
	ck_assert_int_eq(board_read(&reader, &posting), 0);
	ck_assert_uint_eq(posting->generation, 2);
	ck_assert_str_eq(posting->parts[0].iov_base, "text");
}
END_TEST

UNIT_SUITE("wire", snapshot_arrives_as_it_was_sent, bad_text_is_repaired_and_a_bad_index_refused,
	   reader_never_sees_half_of_a_posting, reader_gives_up_on_a_writer_that_stopped_halfway,
	   reader_cannot_shrink_a_board_or_derail_its_writer)
