/* These also run on 32-bit big-endian PowerPC, so they need nothing but the decoder. */
#include "tests/unit/unit.h"

#include "collectors/registers/perf/mask.h"
#include "collectors/registers/perf/sample.h"
#include "tests/fakes/simd_encoder.h"

#include <errno.h>

#define WORDS_MAX (ENCODED_BYTES_MAX / sizeof(uint64_t))

static const struct variant {
	enum fake_kernel kernel;
	enum simd_layout layout;
	enum sample_plan plan;
	unsigned count, bytes, masks;
} variants[] = {
	{ KERNEL_MERGED, SIMD_MERGED, PLAN_ZMM, 32, 64, 8 },
	{ KERNEL_MERGED, SIMD_MERGED, PLAN_YMM, 16, 32, 0 },
	{ KERNEL_MERGED, SIMD_MERGED, PLAN_XMM, 16, 16, 0 },
	{ KERNEL_MERGED, SIMD_MERGED, PLAN_LEGACY_XMM, 16, 16, 0 },
	{ KERNEL_V6, SIMD_DRAFT, PLAN_ZMM, 32, 64, 8 },
	{ KERNEL_V6, SIMD_DRAFT, PLAN_YMM, 16, 32, 0 },
	{ KERNEL_V6, SIMD_DRAFT, PLAN_XMM, 16, 16, 0 },
	{ KERNEL_BEFORE_SIMD, SIMD_NONE, PLAN_LEGACY_XMM, 16, 16, 0 },
};

struct encoded {
	struct sample_request request;
	struct vector_registers registers;
	uint64_t record[WORDS_MAX];
	size_t size;
};

static void encode(const struct variant *variant, struct encoded *ret)
{
	struct capture capture = { .task = { .pid = 4711, .tid = 4713 },
				   .time_ns = 0x1122334455667788,
				   .location.address = 0x7f0012345678,
				   .registers = &ret->registers };
	uint64_t seed = 1;

	for (unsigned i = 0; i < CAPTURE_VECTORS; i++)
		for (unsigned k = 0; k < CAPTURE_VECTOR_BYTES; k++)
			ret->registers.vectors[i][k] = unit_random(&seed);
	for (unsigned i = 0; i < CAPTURE_MASKS; i++)
		ret->registers.masks[i] = unit_random(&seed);
	ret->request = sample_request_make(variant->plan, variant->layout, 1000);
	ck_assert_int_eq(simd_check_attr(variant->kernel, &ret->request.attr, 64), 0);
	ret->size = simd_encode(variant->kernel, &ret->request.attr, &capture, ret->record);
}

static void write_header(uint64_t *record, size_t size)
{
	memcpy(record, &(struct perf_event_header){ PERF_RECORD_SAMPLE, 0, size }, sizeof(*record));
}

static uint64_t pair(uint32_t first, uint32_t second)
{
	uint64_t word;

	memcpy(&word, (uint32_t[]){ first, second }, sizeof(word));
	return word;
}

/* The first word is room for the header. */
#define DECODE(request, sample, ...)                                                               \
	({                                                                                         \
		static uint64_t record_[WORDS_MAX];                                                \
		const uint64_t words_[] = { 0, __VA_ARGS__ };                                      \
		memcpy(record_, words_, sizeof(words_));                                           \
		write_header(record_, sizeof(words_));                                             \
		sample_decode(request, record_, sizeof(words_), sample);                           \
	})

START_TEST(registers_survive_every_layout_and_width)
{
	for (const struct variant *each = variants; each < variants + ARRAY_LEN(variants); each++) {
		struct vector_registers got;
		struct encoded sent;
		struct sample sample;

		encode(each, &sent);
		ck_assert_int_eq(sample_decode(&sent.request, sent.record, sent.size, &sample), 0);
		ck_assert(sample.pid == 4711 && sample.tid == 4713);
		ck_assert(sample.ip == 0x7f0012345678 && sample.time == 0x1122334455667788);
		ck_assert_int_eq(sample_read_vectors(&sent.request, sample_any_regs(&sample), &got),
				 0);
		ck_assert_uint_eq(got.vector_count, each->count);
		ck_assert_uint_eq(got.vector_bytes, each->bytes);
		ck_assert_uint_eq(got.mask_count, each->masks);
		ck_assert(!got.has_control && got.upper == UPPER_UNKNOWN);
		for (unsigned i = 0; i < each->count; i++)
			ck_assert_mem_eq(got.vectors[i], sent.registers.vectors[i], each->bytes);
		for (unsigned i = 0; i < each->masks; i++)
			ck_assert(got.masks[i] == sent.registers.masks[i]);
	}
}
END_TEST

/* The copy is of the exact size, so that AddressSanitizer sees a read past it. */
static bool is_refused(const struct encoded *sent, size_t size, size_t claimed)
{
	CLEANUP(freep) uint64_t *copy = malloc(MAX(size, 1));
	struct sample sample;

	memcpy(copy, sent->record, size);
	if (size >= sizeof(*copy))
		write_header(copy, claimed);
	return sample_decode(&sent->request, copy, size, &sample) == -EBADMSG;
}

START_TEST(every_truncation_and_any_excess_is_refused)
{
	for (const struct variant *each = variants; each < variants + ARRAY_LEN(variants); each++) {
		struct encoded sent = { 0 };

		encode(each, &sent);
		for (size_t size = 0; size < sent.size; size++)
			if (!is_refused(&sent, size, size) || !is_refused(&sent, size, sent.size))
				ck_abort_msg("%zu of %zu bytes were taken", size, sent.size);
		ck_assert(is_refused(&sent, sent.size + 8, sent.size + 8));
		ck_assert(!is_refused(&sent, sent.size, sent.size));
	}
}
END_TEST

START_TEST(no_hardware_event_claims_the_pmu_inside_guests)
{
	for (const struct variant *each = variants; each < variants + ARRAY_LEN(variants); each++) {
		struct encoded sent;

		encode(each, &sent);
		ck_assert(sent.request.attr.type == PERF_TYPE_HARDWARE &&
			  sent.request.attr.exclude_guest);
	}
}
END_TEST

START_TEST(record_of_the_other_layout_is_refused)
{
	struct sample_request merged = sample_request_make(PLAN_ZMM, SIMD_MERGED, 1);
	struct sample_request draft = sample_request_make(PLAN_ZMM, SIMD_DRAFT, 1);
	struct sample_request narrow = sample_request_make(PLAN_YMM, SIMD_MERGED, 1);
	struct encoded sent;
	struct sample sample;

	encode(&variants[0], &sent);
	ck_assert_int_eq(sample_decode(&draft, sent.record, sent.size, &sample), -EBADMSG);
	ck_assert_int_eq(sample_decode(&narrow, sent.record, sent.size, &sample), -EBADMSG);
	encode(&variants[4], &sent);
	ck_assert_int_eq(sample_decode(&merged, sent.record, sent.size, &sample), -EBADMSG);
}
END_TEST

START_TEST(fewer_registers_than_asked_for_are_taken)
{
	struct sample_request wide = sample_request_make(PLAN_ZMM, SIMD_MERGED, 1);
	struct vector_registers got;
	struct encoded sent;
	struct sample sample;

	encode(&variants[1], &sent);
	ck_assert_int_eq(sample_decode(&wide, sent.record, sent.size, &sample), 0);
	ck_assert_int_eq(sample_read_vectors(&wide, &sample.user, &got), 0);
	ck_assert(got.vector_count == 16 && got.vector_bytes == 32 && got.mask_count == 0);
}
END_TEST

START_TEST(probe_tells_the_three_kernels_apart)
{
	struct sample_request probe = sample_request_probe();

	ck_assert_int_eq(simd_check_attr(KERNEL_BEFORE_SIMD, &probe.attr, 64), -E2BIG);
	ck_assert_int_eq(simd_check_attr(KERNEL_MERGED, &probe.attr, 64), -EINVAL);
	ck_assert_int_eq(simd_check_attr(KERNEL_V6, &probe.attr, 64), 0);
}
END_TEST

START_TEST(mask_of_43_bits_gives_registers_0_to_42_and_prints_as_itself)
{
	struct sample_request request = { .attr = { .sample_type = PERF_SAMPLE_REGS_USER,
						    .sample_regs_user = 0x7ffffffffff } };
	uint64_t record[2 + 43] = { 0, PERF_SAMPLE_REGS_ABI_32 }, value;
	struct sample sample;
	unsigned expected = 0;
	char text[128];

	for (unsigned i = 0; i < 43; i++)
		record[2 + i] = UINT64_C(0xabc00000000) + i;
	write_header(record, sizeof(record));
	ck_assert_int_eq(sample_decode(&request, record, sizeof(record), &sample), 0);
	MASK_FOREACH(bit, sample.user.mask) {
		ck_assert_uint_eq(bit, expected++);
		ck_assert(sample_regs_get(&sample.user, bit, &value) &&
			  value == UINT64_C(0xabc00000000) + bit);
	}
	ck_assert_uint_eq(expected, 43);
	ck_assert(!sample_regs_get(&sample.user, 43, &value));
	sample_request_describe(&request, text, sizeof(text));
	ck_assert_str_has(text, "mask 0x7ffffffffff,");
}
END_TEST

START_TEST(sparse_mask_is_walked_in_order_up_to_its_top_bit)
{
	static const unsigned bits[] = { 0, 3, 33, 63 };
	size_t seen = 0;

	MASK_FOREACH(bit, UINT64_C(0x8000000200000009))
		ck_assert_uint_eq(bit, bits[seen++]);
	ck_assert_uint_eq(seen, ARRAY_LEN(bits));
}
END_TEST

START_TEST(implied_flags_add_no_field)
{
	struct sample_request request = { .attr.sample_type = PERF_SAMPLE_PHYS_ADDR |
							      PERF_SAMPLE_DATA_PAGE_SIZE |
							      PERF_SAMPLE_CODE_PAGE_SIZE |
							      PERF_SAMPLE_STACK_USER };
	struct sample sample;

	ck_assert_int_eq(DECODE(&request, &sample, 0, 11, 12, 13), 0);
	ck_assert(sample.phys_addr == 11 && sample.data_page_size == 12 &&
		  sample.code_page_size == 13);
	ck_assert(sample.ip == 0 && sample.addr == 0 && sample.user.abi == 0);
}
END_TEST

START_TEST(abi_0_is_followed_by_no_register)
{
	struct sample_request request = sample_request_make(PLAN_ZMM, SIMD_MERGED, 1);
	struct vector_registers registers;
	struct sample sample;

	request.attr.sample_type =
		PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_CGROUP;
	request.attr.sample_regs_intr = 0xff;
	ck_assert_int_eq(DECODE(&request, &sample, 0, 0, 77), 0);
	ck_assert(sample.cgroup == 77);
	ck_assert_int_eq(sample_read_vectors(&request, &sample.user, &registers), -ENODATA);
}
END_TEST

START_TEST(every_field_lands_in_its_place)
{
	struct sample_request request = {
		.attr = { .sample_type = (PERF_SAMPLE_CODE_PAGE_SIZE << 1) - 1,
			  .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID |
					 PERF_FORMAT_TOTAL_TIME_ENABLED,
			  .branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX | 1 << 19,
			  .sample_regs_user = 0x101,
			  .sample_regs_intr = 0x2 }
	};
	struct sample s;

	/* clang-format off */
	ck_assert_int_eq(DECODE(&request, &s, 1, 2, pair(3, 4), 5, 6, 7, 8, pair(9, 0), 10,
				2, 11, 12, 13, 14, 15,	/* read */
				2, 16, 17,		/* callchain */
				pair(12, 18), 19,	/* raw */
				1, 20, 21, 22, 23, 24,	/* branches */
				2, 25, 26,		/* user registers */
				16, 27, 28, 8,		/* stack */
				29, 30, 31,
				1, 32,			/* interrupt registers */
				33, 34, 35, 36,
				8, 37), 0);		/* aux */
	/* clang-format on */
	ck_assert(s.identifier == 1 && s.ip == 2 && s.pid == 3 && s.tid == 4 && s.time == 5);
	ck_assert(s.addr == 6 && s.id == 7 && s.stream_id == 8 && s.cpu == 9 && s.period == 10);
	ck_assert(s.read.count == 6 && s.read.at[5] == 15);
	ck_assert(s.callchain.count == 2 && s.callchain.at[1] == 17);
	ck_assert(s.raw_size == 12 && memcmp(s.raw, &(uint32_t){ 18 }, 4) == 0);
	ck_assert(s.branches.count == 3 && s.branches.at[0] == 21);
	ck_assert(s.user.general.count == 2 && s.user.general.at[1] == 26);
	ck_assert(s.stack.count == 2 && s.stack.at[0] == 27 && s.stack_used == 8);
	ck_assert(s.weight == 29 && s.data_src == 30 && s.transaction == 31);
	ck_assert(s.intr.abi == 1 && s.intr.general.at[0] == 32);
	ck_assert(s.phys_addr == 33 && s.cgroup == 34 && s.data_page_size == 35);
	ck_assert(s.code_page_size == 36 && s.aux.count == 1 && s.aux.at[0] == 37);
}
END_TEST

START_TEST(empty_branch_stack_may_have_an_index)
{
	struct sample_request request = {
		.attr = { .sample_type = PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_CGROUP,
			  .branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX }
	};
	struct sample sample;

	ck_assert(DECODE(&request, &sample, 0, 77) == 0 && sample.cgroup == 77);
	ck_assert(DECODE(&request, &sample, 0, 5, 77) == 0 && sample.cgroup == 77);
}
END_TEST

START_TEST(counts_that_overflow_and_unknown_fields_are_refused)
{
	struct sample_request request = { .attr.sample_type = PERF_SAMPLE_CALLCHAIN };
	struct sample sample;

	ck_assert_int_eq(DECODE(&request, &sample, 0x100000001, 1), -EBADMSG);
	ck_assert_int_eq(DECODE(&request, &sample, 0x2000000000000001, 1), -EBADMSG);
	request.attr.sample_type = UINT64_C(1) << 40;
	ck_assert_int_eq(DECODE(&request, &sample, 0), -EOPNOTSUPP);
}
END_TEST

UNIT_SUITE("perf_sample", no_hardware_event_claims_the_pmu_inside_guests,
	   registers_survive_every_layout_and_width, every_truncation_and_any_excess_is_refused,
	   record_of_the_other_layout_is_refused, fewer_registers_than_asked_for_are_taken,
	   probe_tells_the_three_kernels_apart,
	   mask_of_43_bits_gives_registers_0_to_42_and_prints_as_itself,
	   sparse_mask_is_walked_in_order_up_to_its_top_bit, implied_flags_add_no_field,
	   abi_0_is_followed_by_no_register, every_field_lands_in_its_place,
	   empty_branch_stack_may_have_an_index,
	   counts_that_overflow_and_unknown_fields_are_refused)
