#include "daemon/profiles/hot_code.h"
#include "daemon/profiles/slow_libraries.h"
#include "daemon/profiles/waiting.h"
#include "daemon/resolver/resolver.h"
#include "daemon/rules/slow_library.h"
#include "tests/unit/daemon/profiles/table_rig.h"

#include <vecmond/snapshot.h>
#include <vecmond/text.h>

#define KERNEL_PIECES 40

static const char *text(string_id id)
{
	return string_get(&strings, id);
}

static void repeat(const struct work *work, uint64_t offset, unsigned samples)
{
	while (samples-- > 0)
		table_sample(work, offset);
}

START_TEST(hottest_functions_are_of_any_kind_and_sites_only_vector_ones)
{
	struct hot_site_record sites[HOT_SITES_MAX];

	TABLE_FILL({ "app", "parse", 0, 50 }, { NULL, "", 0, 30 }, { "app", "solve", FMA256, 20 });

	struct hot_functions hot = hot_code_functions(&times, &strings);
	ck_assert_uint_eq(hot.count, 3);
	ck_assert_str_eq(text(hot.items[0].frame.function), "parse");
	ck_assert(hot.items[0].activity == ACTIVITY_OTHER && hot.items[0].time_share == 0.5);
	ck_assert_str_eq(text(hot.items[1].frame.function), "[kernel]");
	ck_assert(hot.items[2].activity == ACTIVITY_VECTOR && hot.items[2].time_share == 0.2);
	ck_assert_uint_eq(hot.items[2].frame.offset, 2 * (uint64_t)FUNCTION_BYTES);

	ck_assert_uint_eq(hot_code_sites(&times, &strings, sites), 1);
	ck_assert_str_eq(text(sites[0].site.symbol), "solve");
	ck_assert(sites[0].width == WIDTH_256 && sites[0].share == 0.2);
}
END_TEST

START_TEST(set_up_loop_beside_the_hot_function_gets_only_its_own_time)
{
	struct hot_site_record sites[HOT_SITES_MAX];

	TABLE_FILL({ "app", "prepare", BIT(SCALAR), 10 }, { "app", "solve", FMA256, 90 });
	ck_assert_uint_eq(hot_code_sites(&times, &strings, sites), 2);
	ck_assert_str_eq(text(sites[0].site.symbol), "solve");
	ck_assert(sites[0].share == 0.9 && sites[1].share == 0.1);
}
END_TEST

START_TEST(line_of_a_function_moves_from_its_set_up_loop_to_its_hot_one)
{
	const struct work work[] = { { "app", "main", BIT(SCALAR), 30 } };

	table_fill(work, 1);
	ck_assert_uint_lt(times.functions[0].site.line, 10);
	repeat(work, 400, 100);
	ck_assert_uint_eq(times.functions[0].site.line, 0);
	table_name(work);
	ck_assert_uint_eq(times.function_count, 1);
	ck_assert_uint_eq(times.functions[0].site.line, 1 + 400 / 16);
	ck_assert_uint_eq(times.functions[0].time.samples, 130);
}
END_TEST

START_TEST(function_has_one_id_wherever_it_is_mapped)
{
	TABLE_FILL({ "app", "f", 0, 9 }, { "app", "g", 0, 9 });
	const struct function_id first = times.functions[1].id;

	load_address += 0x7000000;
	mapping = MAPPING_UNKNOWN;
	TABLE_FILL({ "app", "f", 0, 9 }, { "app", "g", 0, 9 });
	mapping = MAPPING_FILE;
	ck_assert_mem_eq(&times.functions[1].id, &first, sizeof(first));
	ck_assert(first.file && first.start == FUNCTION_BYTES);
}
END_TEST

START_TEST(code_whose_names_were_late_is_asked_about_again)
{
	const struct work work[] = { { "app", "solve", FMA256, 0 } };
	struct answer late = { .site_count = 1,
			       .sites = { { "", "", "app", "", "", 64, .has_offset = true } } };
	struct naming_pace pace = { 0 };

	table_clear();
	repeat(work, 64, 30);
	ck_assert_int_eq(function_names_need(&times, &pace, false), NAMES_NEEDED);
	function_names_ask(&times, &pace, false, &late.question);
	function_names_learn(&times, &late, &strings);
	ck_assert_str_eq(text(hot_code_functions(&times, &strings).items[0].frame.object), "app");

	repeat(work, 64, 30);
	ck_assert_int_eq(function_names_need(&times, &pace, false), NAMES_CAN_WAIT);
	table_name(work);
	ck_assert_uint_eq(times.function_count, 1);
	ck_assert_str_eq(text(times.functions[0].name), "solve");
	ck_assert_uint_eq(times.functions[0].time.samples, 60);
}
END_TEST

START_TEST(slow_library_after_a_day_of_other_work_is_named_at_once_and_then_fades)
{
	const struct work work[] = { { "app", "parse", 0, 4 * 86400 },
				     { "libblas.so.3", "dgemm_", BIT(SCALAR), 0 } };
	const struct vector_unit unit = { 256, true, BUILT_FOR_AVX2, "", true, 256 };
	struct naming_pace pace = { .due_samples = UINT64_MAX };
	struct library_time slow;

	table_fill(work, 1);
	repeat(&work[1], FUNCTION_BYTES, 12);
	ck_assert_int_eq(function_names_need(&times, &pace, false), NAMES_NEEDED);
	table_name(work);
	repeat(&work[1], FUNCTION_BYTES, 48);
	slow_libraries_measure(&times, &unit, &slow);
	ck_assert(slow.library && slow.life.share < 0.001);
	ck_assert_double_eq_tol(slow.recent.share, 0.63, 0.03);
	ck_assert_double_eq_tol(slow.recent.samples, 120, 10);

	repeat(&work[0], 16, 4 * 30);
	slow_libraries_measure(&times, &unit, &slow);
	ck_assert_double_lt(slow.recent.share, 0.1);
}
END_TEST

START_TEST(no_time_is_lost_and_the_hot_function_stays_in_a_crowd_of_cold_ones)
{
	static char files[400][8], symbols[400][8];
	static struct work work[400];
	uint64_t seed = 7, kept_ns = 0;

	table_clear();
	for (unsigned i = 0; i < ARRAY_LEN(work); i++) {
		TEXT_FORMAT(files[i], "l%u", i / 20);
		TEXT_FORMAT(symbols[i], "f%u", i);
		work[i] = (struct work){ files[i], symbols[i], i % 2 ? FMA256 : 0, 0 };
	}
	for (unsigned n = 1; n <= 5000; n++) {
		uint64_t i = n % 10 == 0 ? 77 : unit_random(&seed) % ARRAY_LEN(work);

		table_sample(&work[i], i * FUNCTION_BYTES + unit_random(&seed) % FUNCTION_BYTES);
		if (n >= 64 && (n & (n - 1)) == 0)
			table_name(work);
	}
	for (unsigned file = 0; file < times.file_count; file++)
		kept_ns += function_times_unnamed(&times, file).ns;
	for (size_t i = 0; i < times.function_count; i++)
		kept_ns += times.functions[i].time.ns;

	struct activity_time activity = waiting_activity(&times);
	struct hot_function hottest = hot_code_functions(&times, &strings).items[0];
	ck_assert_uint_eq(kept_ns, 5000 * SAMPLE_NS);
	ck_assert_uint_eq(activity_time_total(&activity), kept_ns);
	ck_assert(times.function_count <= TIMED_FUNCTIONS_MAX && times.spot_count <= SPOTS_MAX);
	ck_assert_str_eq(text(hottest.frame.function), "f77");
	ck_assert_double_eq_tol(hottest.time_share, 0.102, 0.005);
}
END_TEST

START_TEST(kernel_that_follows_a_long_start_keeps_its_time_while_its_name_is_late)
{
	static struct work work[SPOTS_MAX + 1];
	uint64_t seed = 3;

	table_clear();
	for (unsigned i = 0; i < SPOTS_MAX; i++) {
		work[i] = (struct work){ "app", "start", 0, 0 };
		table_sample(&work[i], i * (uint64_t)FUNCTION_BYTES);
		times.last_ns = times.unfaded_ns = 0;
	}
	work[SPOTS_MAX] = (struct work){ "app", "solve", FMA256, 0 };
	for (unsigned n = 0; n < 1000; n++) {
		table_sample(&work[SPOTS_MAX], SPOTS_MAX * (uint64_t)FUNCTION_BYTES +
						       unit_random(&seed) % FUNCTION_BYTES);
		times.last_ns = times.unfaded_ns =
			0; /* As if it all took no time, so nothing fades. */
	}
	table_name(work);

	struct hot_function hottest = hot_code_functions(&times, &strings).items[0];
	ck_assert_str_eq(text(hottest.frame.function), "solve");
	ck_assert_double_eq_tol(hottest.time_share, 1000.0 / (1000 + SPOTS_MAX), 0.005);
}
END_TEST

/* As when PyTorch has been imported, and then multiplies matrices in a long, unrolled kernel. */
START_TEST(new_kernel_gathers_time_although_every_spot_of_the_start_has_more)
{
	static struct work work[SPOTS_MAX + KERNEL_PIECES];
	uint64_t seed = 5, kernel_samples = 0;

	table_clear();
	for (unsigned i = 0; i < ARRAY_LEN(work); i++)
		work[i] = (struct work){ "app", "f", i < SPOTS_MAX ? 0 : FMA256, 0 };
	for (unsigned n = 0; n < 8 * SPOTS_MAX + 1000; n++) {
		uint64_t piece = n < 8 * SPOTS_MAX ? n % SPOTS_MAX
						   : SPOTS_MAX + unit_random(&seed) % KERNEL_PIECES;

		table_sample(&work[piece], piece * FUNCTION_BYTES);
		times.last_ns = times.unfaded_ns = 0;
	}
	for (size_t i = 0; i < times.spot_count; i++)
		kernel_samples += times.spots[i].traits ? times.spots[i].samples : 0;
	ck_assert_uint_ge(kernel_samples, 990);
}
END_TEST

UNIT_SUITE("function_times", new_kernel_gathers_time_although_every_spot_of_the_start_has_more,
	   kernel_that_follows_a_long_start_keeps_its_time_while_its_name_is_late,
	   hottest_functions_are_of_any_kind_and_sites_only_vector_ones,
	   set_up_loop_beside_the_hot_function_gets_only_its_own_time,
	   line_of_a_function_moves_from_its_set_up_loop_to_its_hot_one,
	   function_has_one_id_wherever_it_is_mapped,
	   code_whose_names_were_late_is_asked_about_again,
	   slow_library_after_a_day_of_other_work_is_named_at_once_and_then_fades,
	   no_time_is_lost_and_the_hot_function_stays_in_a_crowd_of_cold_ones)
