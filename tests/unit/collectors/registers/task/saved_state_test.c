#include "tests/unit/unit.h"

#include "collectors/registers/task/arm64_state.h"
#include "collectors/registers/task/xsave.h"

#include <endian.h>
#include <errno.h>

#define COMPACTED (UINT64_C(1) << 63)

/* A Skylake server, with the two components of MPX before the masks. */
static const struct xsave_layout skylake = {
	.features = 0x2ff,
	.components = { [2] = { 256, 576, false },
			[3] = { 64, 960, false },
			[4] = { 64, 1024, false },
			[5] = { 64, 1088, false },
			[6] = { 512, 1152, false },
			[7] = { 1024, 1664, false } },
};

static uint8_t area[16384];

static void fill_area(uint64_t in_use, uint64_t format)
{
	uint64_t seed = 3;

	for (size_t i = 0; i < sizeof(area); i++)
		area[i] = unit_random(&seed) | 1;
	memcpy(area + 24, &(uint32_t){ htole32(0x9fc0) }, 4);
	memcpy(area + 512, (uint64_t[]){ htole64(in_use), htole64(format) }, 16);
}

static void expect_offsets(const struct xsave_layout *layout, size_t ymm, size_t masks, size_t zmm,
			   size_t high)
{
	struct vector_registers got;

	ck_assert_int_eq(xsave_read(layout, area, high + 1023, &got), -EBADMSG);
	ck_assert_int_eq(xsave_read(layout, area, high + 1024, &got), 0);
	ck_assert(got.vector_count == 32 && got.vector_bytes == 64 && got.mask_count == 8);
	ck_assert(got.control == 0x9fc0 && got.upper == UPPER_DIRTY);
	for (size_t i = 0; i < 16; i++) {
		ck_assert_mem_eq(got.vectors[i], area + 160 + 16 * i, 16);
		ck_assert_mem_eq(got.vectors[i] + 16, area + ymm + 16 * i, 16);
		ck_assert_mem_eq(got.vectors[i] + 32, area + zmm + 32 * i, 32);
		ck_assert_mem_eq(got.vectors[16 + i], area + high + 64 * i, 64);
	}
	for (size_t i = 0; i < 8; i++)
		ck_assert_mem_eq(&(uint64_t){ htole64(got.masks[i]) }, area + masks + 8 * i, 8);
}

START_TEST(standard_format_has_the_offsets_of_cpuid)
{
	fill_area(0xe7, 0);
	expect_offsets(&skylake, 576, 1088, 1152, 1664);
	ck_assert_uint_eq(xsave_size(&skylake), 2688);
}
END_TEST

START_TEST(compacted_format_packs_the_components_that_it_has)
{
	struct xsave_layout aligned = skylake;

	fill_area(0xe7, COMPACTED | 0x2e7);
	expect_offsets(&skylake, 576, 832, 896, 1408);
	fill_area(0xe7, COMPACTED | 0x2ff);
	expect_offsets(&skylake, 576, 960, 1024, 1536);
	aligned.components[4].size = 8;
	aligned.components[5].aligned = true;
	expect_offsets(&aligned, 576, 960, 1024, 1536);
}
END_TEST

/* The kernel's allocation ends with the area. */
START_TEST(compacted_area_is_copied_no_further_than_its_last_component)
{
	struct xsave_layout ice_lake = skylake;

	ice_lake.features = 0x2e7;
	ck_assert_uint_eq(xsave_size(&ice_lake), 2688);
	ck_assert_uint_eq(xsave_compacted_size(&ice_lake), 2432);
	ck_assert_uint_eq(xsave_compacted_size(&skylake), 2560);
	ck_assert_uint_eq(xsave_compacted_size(&(struct xsave_layout){ 0 }), XSAVE_LEGACY_BYTES);
}
END_TEST

START_TEST(x87_registers_are_in_use_by_their_physical_tags)
{
	struct vector_registers got;

	fill_area(0x3, 0);
	area[3] = 6 << 3; /* The top of the stack. */
	area[4] = 0x41;
	ck_assert_int_eq(xsave_read(&skylake, area, sizeof(area), &got), 0);
	ck_assert_uint_eq(got.x87_in_use, 0x5);
	ck_assert_mem_eq(got.x87[2], area + 64, CAPTURE_X87_BYTES);
}
END_TEST

START_TEST(unused_components_read_as_zeros_whatever_their_bytes)
{
	static const struct vector_registers zeros;
	struct vector_registers got;

	fill_area(0x83, COMPACTED | 0x2e7); /* As after vzeroupper, with ZMM16-31 in use. */
	ck_assert_int_eq(xsave_read(&skylake, area, 2688, &got), 0);
	ck_assert(got.upper == UPPER_CLEAN && got.masks[1] == 0 && got.vectors[16][63] != 0);
	ck_assert_mem_eq(got.vectors[3] + 16, zeros.vectors, 48);

	fill_area(0, COMPACTED | 0x2e7);
	ck_assert_int_eq(xsave_read(&skylake, area, 2688, &got), 0);
	ck_assert_mem_eq(got.vectors, zeros.vectors, sizeof(zeros.vectors));
	ck_assert_uint_eq(got.control, 0x1f80);

	fill_area(0, 0);
	ck_assert_int_eq(xsave_read(&skylake, area, 2688, &got), 0);
	ck_assert_uint_eq(got.control, 0x9fc0);
}
END_TEST

START_TEST(cpu_that_does_not_track_upper_halves_never_shows_them_dirty)
{
	struct xsave_layout emulated = skylake;
	struct vector_registers got;

	emulated.upper_untracked = true;
	fill_area(0xe7, 0);
	ck_assert_int_eq(xsave_read(&emulated, area, 2688, &got), 0);
	ck_assert_int_eq(got.upper, UPPER_UNKNOWN);
}
END_TEST

START_TEST(cpu_without_xsave_has_xmm_only)
{
	struct vector_registers got;

	fill_area(0, 0);
	ck_assert_int_eq(xsave_read(&(struct xsave_layout){ 0 }, area, 512, &got), 0);
	ck_assert(got.vector_count == 16 && got.vector_bytes == 16 && got.mask_count == 0);
	ck_assert_mem_eq(got.vectors[15], area + 400, 16);
}
END_TEST

START_TEST(long_sve_registers_keep_their_low_512_bits)
{
	struct arm64_state state = {
		area, 256, area + 8192, 32, .sve_bytes = 256, .fpcr = 1 << 24
	};
	struct vector_registers got;

	fill_area(0, 0);
	arm64_state_read(&state, &got);
	ck_assert(got.vector_bytes == 64 && got.sve_bytes == 256 && got.control == 1 << 24);
	ck_assert_mem_eq(got.vectors[31], area + 31 * 256, 64);
	ck_assert_mem_eq(&(uint64_t){ htole64(got.masks[15]) }, area + 8192 + 15 * 32, 8);
}
END_TEST

START_TEST(discarded_sve_state_reads_as_zeros_above_neon)
{
	struct arm64_state state = { .vectors = area, .vector_stride = 16, .sve_bytes = 32 };
	struct vector_registers got;

	fill_area(0, 0);
	arm64_state_read(&state, &got);
	ck_assert(got.vector_bytes == 32 && got.vectors[2][16] == 0 && got.masks[0] == 0);
	ck_assert_mem_eq(got.vectors[2], area + 32, 16);
}
END_TEST

UNIT_SUITE("saved_state", standard_format_has_the_offsets_of_cpuid,
	   compacted_format_packs_the_components_that_it_has,
	   compacted_area_is_copied_no_further_than_its_last_component,
	   x87_registers_are_in_use_by_their_physical_tags,
	   unused_components_read_as_zeros_whatever_their_bytes,
	   cpu_that_does_not_track_upper_halves_never_shows_them_dirty,
	   cpu_without_xsave_has_xmm_only, long_sve_registers_keep_their_low_512_bits,
	   discarded_sve_state_reads_as_zeros_above_neon)
