#include "tests/unit/unit.h"

#include "collectors/registers/perf/ring.h"
#include "tests/fakes/simd_encoder.h"

#include <errno.h>

static struct perf_event_mmap_page control;
static uint8_t data[256];
static uint64_t record[RECORD_WORDS_MAX];

static struct ring ring_at(uint64_t position)
{
	control.data_head = control.data_tail = position;
	return (struct ring){ &control, data, sizeof(data), 0 };
}

/* The words after the header count up from first. */
static void put(uint32_t type, size_t words, size_t claimed_size, uint64_t first)
{
	uint64_t sent[16];

	memcpy(sent, &(struct perf_event_header){ type, 0, claimed_size }, sizeof(*sent));
	for (size_t i = 1; i < words; i++)
		sent[i] = first + i - 1;
	ck_assert(simd_ring_write(&control, data, sizeof(data), sent, words * sizeof(*sent)));
}

START_TEST(records_come_out_whole_wherever_the_ring_wraps)
{
	struct ring ring = ring_at(UINT32_MAX - 1023);

	for (uint64_t turn = 0; turn < 100; turn++) {
		put(PERF_RECORD_SAMPLE, 7, 56, 100 * turn);
		ck_assert_int_eq(ring_next_sample(&ring, record), 56);
		for (unsigned i = 1; i < 7; i++)
			ck_assert(record[i] == 100 * turn + i - 1);
		ck_assert_int_eq(ring_next_sample(&ring, record), 0);
	}
	ck_assert(control.data_tail == control.data_head);
}
END_TEST

START_TEST(losses_are_counted_and_other_records_passed_over)
{
	struct ring ring = ring_at(0);

	put(PERF_RECORD_LOST, 3, 24, 99);
	put(PERF_RECORD_THROTTLE, 4, 32, 0);
	put(PERF_RECORD_UNTHROTTLE, 4, 32, 0);
	put(PERF_RECORD_LOST_SAMPLES, 2, 16, 20);
	put(12345, 5, 40, 0);
	put(PERF_RECORD_SAMPLE, 2, 16, 7);
	ck_assert_int_eq(ring_next_sample(&ring, record), 16);
	ck_assert(record[1] == 7 && ring.lost == 100 + 1 + 20);
}
END_TEST

START_TEST(impossible_sizes_are_refused)
{
	static const size_t sizes[] = { 0, 4, 24, 65528 };

	for (size_t i = 0; i < ARRAY_LEN(sizes); i++) {
		struct ring ring = ring_at(0);

		put(PERF_RECORD_SAMPLE, 2, sizes[i], 0);
		ck_assert_int_eq(ring_next_sample(&ring, record), -EBADMSG);
	}
}
END_TEST

UNIT_SUITE("perf_ring", records_come_out_whole_wherever_the_ring_wraps,
	   losses_are_counted_and_other_records_passed_over, impossible_sizes_are_refused)
