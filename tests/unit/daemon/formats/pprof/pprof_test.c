/* Profiles from a window, at sizes that real workloads in a test cannot reach. */
#include "daemon/formats/pprof/pprof.h"
#include "daemon/profiles/window.h"
#include "tests/unit/unit.h"
#include <vecmond/named_stack.h>

#define SAMPLE_NS (250 * NS_PER_MS)
#define SCRAPE_SAMPLES (512 * 4 * 15)

struct reader {
	const uint8_t *at;
	const uint8_t *end;
};

static uint64_t read_varint(struct reader *reader)
{
	uint64_t value = 0;

	for (unsigned shift = 0; reader->at < reader->end; shift += 7) {
		value |= (uint64_t)(*reader->at & 0x7f) << shift;
		if (*reader->at++ < 0x80)
			break;
	}
	return value;
}

/* Finds the next field of this number that holds bytes. */
static bool read_field(struct reader *reader, unsigned field, struct reader *ret)
{
	while (reader->at < reader->end) {
		uint64_t tag = read_varint(reader), size = read_varint(reader);

		if ((tag & 7) == 0)
			continue;
		*ret = (struct reader){ reader->at, reader->at + size };
		reader->at += size;
		if (tag >> 3 == field)
			return true;
	}
	return false;
}

struct summary {
	size_t bytes;
	size_t rows;
	uint64_t samples;
	uint64_t ns;
	uint64_t shallow_ns; /* In stacks of one frame, which the load below gives a fifth. */
};

static struct summary summarise(const struct window *window)
{
	CLEANUP(freep) char *data = NULL;
	struct summary sum = { 0 };
	struct reader sample, places, values;
	struct profile profile;

	window_lend(window, &profile);
	ck_assert_int_eq(pprof_write(&profile, &data, &sum.bytes), 0);

	struct reader all = { (uint8_t *)data, (uint8_t *)data + sum.bytes };
	while (read_field(&all, 2, &sample) && read_field(&sample, 1, &places) &&
	       read_field(&sample, 2, &values)) {
		sum.rows++;
		sum.samples += read_varint(&values);
		uint64_t ns = read_varint(&values);
		sum.ns += ns;
		read_varint(&places);
		sum.shallow_ns += places.at == places.end ? ns : 0;
	}
	return sum;
}

/* Every leaf is new. The outer frames come from a few thousand, with names as long as C++ has. */
static void load(struct window *window, unsigned count, unsigned workloads, unsigned depth)
{
	static char names[NAMED_FRAMES_MAX][192];
	uint64_t seed = 1;

	for (unsigned i = 0; i < count; i++) {
		struct named_stack stack = { .count = unit_random(&seed) % 5 ? depth : 1 };
		uint64_t path = unit_random(&seed) % 100;
		char workload[32];

		for (unsigned at = 0; at < stack.count; at++) {
			snprintf(names[at], sizeof(names[at]), "%0*u", at % 8 ? 20 : 150,
				 (unsigned)path * 64 + at);
			stack.frames[at] = (struct named_frame){ .function = names[at],
								 .file = "",
								 .object = "/lib/libtorch.so",
								 .build_id = "ab",
								 .offset = at ? at : i,
								 .has_offset = true };
		}
		snprintf(workload, sizeof(workload), "pod-%u", i % workloads);
		window_add(window,
			   (struct profile_row){ .tick = i / 2048,
						 .class = unit_random(&seed) % CLASS_NON_VECTOR,
						 .width = unit_random(&seed) % WIDTH_1024,
						 .samples = 1,
						 .ns = SAMPLE_NS },
			   workload, &stack);
	}
}

static void check_limits_and_totals(unsigned count, unsigned workloads, unsigned depth)
{
	CLEANUP(window_clear) struct window window = window_empty();

	load(&window, count, workloads, depth);
	struct summary sum = summarise(&window);
	ck_assert_uint_le(sum.bytes, PPROF_BYTES_MAX);
	ck_assert(sum.rows <= PPROF_SAMPLES_MAX && sum.rows > 2000);
	ck_assert(sum.samples == count && sum.ns == count * SAMPLE_NS);
	ck_assert_double_eq_tol((double)sum.shallow_ns / (double)sum.ns, 0.2, 0.02);
}

START_TEST(deep_stacks_of_512_cpus_fit_and_keep_their_shares)
{
	check_limits_and_totals(SCRAPE_SAMPLES, 20, NAMED_FRAMES_MAX);
}
END_TEST

START_TEST(two_thousand_workloads_fit_and_keep_their_total)
{
	check_limits_and_totals(SCRAPE_SAMPLES, 2000, 4);
}
END_TEST

START_TEST(full_window_stops_growing_and_still_counts_the_time)
{
	CLEANUP(window_clear) struct window window = window_empty();

	load(&window, 200000, 1, 1);
	ck_assert_uint_lt(window.rows.count, 140000);
	ck_assert(summarise(&window).ns == 200000 * SAMPLE_NS);
}
END_TEST

START_TEST(window_forgets_old_rows_and_their_stacks_only)
{
	CLEANUP(window_clear) struct window window = window_empty();

	load(&window, 4096, 3, 8);
	size_t frames = window.frames.count;
	struct summary before = summarise(&window);
	window_forget(&window, 0);
	struct summary after = summarise(&window);
	ck_assert(after.ns == before.ns && after.shallow_ns == before.shallow_ns);

	window_forget(&window, 1);
	ck_assert_uint_eq(summarise(&window).samples, 2048);
	ck_assert_uint_eq(window.frames.count, frames - 2048);
}
END_TEST

UNIT_SUITE("pprof", deep_stacks_of_512_cpus_fit_and_keep_their_shares,
	   two_thousand_workloads_fit_and_keep_their_total,
	   full_window_stops_growing_and_still_counts_the_time,
	   window_forgets_old_rows_and_their_stacks_only)
