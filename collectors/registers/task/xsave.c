#include "collectors/registers/task/xsave.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

#define X87_STATUS_AT 2
#define X87_TAGS_AT 4
#define MXCSR_AT 24
#define X87_AT 32
#define XMM_AT 160
#define XSTATE_BV_AT 512
#define XCOMP_BV_AT 520
#define EXTENDED_AT 576
#define MXCSR_DEFAULT 0x1f80
#define COMPACTED (UINT64_C(1) << 63)
#define BIT(component) (UINT64_C(1) << (component))

struct area {
	const struct xsave_layout *layout;
	const uint8_t *bytes;
	size_t size;
	uint64_t in_use; /* A component outside it holds stale bytes, and stands for zeros. */
	uint64_t format;
};

/* Each holds the same slice of 16 registers. */
static const struct slice {
	enum xsave_component component;
	unsigned first_register;
	unsigned first_byte;
	unsigned bytes;
} slices[] = {
	{ XSAVE_SSE, 0, 0, 16 },
	{ XSAVE_YMM_UPPER, 0, 16, 16 },
	{ XSAVE_ZMM_UPPER, 0, 32, 32 },
	{ XSAVE_ZMM_16_31, 16, 0, 64 },
};

static uint64_t load64(const uint8_t *bytes)
{
	uint64_t value;

	memcpy(&value, bytes, sizeof(value));
	return le64toh(value);
}

size_t xsave_size(const struct xsave_layout *layout)
{
	size_t size = layout->features ? EXTENDED_AT : XSAVE_LEGACY_BYTES;

	for (unsigned i = XSAVE_YMM_UPPER; i < XSAVE_COMPONENTS; i++)
		if (layout->features & BIT(i))
			size = MAX(size, layout->components[i].offset + layout->components[i].size);
	return size;
}

static uint64_t component_offset(const struct area *area, unsigned component)
{
	uint64_t offset = EXTENDED_AT;

	if (component == XSAVE_SSE)
		return XMM_AT;
	if (!(area->format & COMPACTED))
		return area->layout->components[component].offset;
	for (unsigned i = XSAVE_YMM_UPPER; i <= component; i++) {
		if (!(area->format & BIT(i)))
			continue;
		if (area->layout->components[i].aligned)
			offset = roundup(offset, 64);
		if (i == component)
			return offset;
		offset += area->layout->components[i].size;
	}
	return UINT64_MAX;
}

size_t xsave_compacted_size(const struct xsave_layout *layout)
{
	struct area area = { layout, .format = COMPACTED | layout->features };

	for (unsigned i = XSAVE_COMPONENTS; i-- > XSAVE_YMM_UPPER;)
		if (layout->features & BIT(i))
			return component_offset(&area, i) + layout->components[i].size;
	return xsave_size(layout);
}

static const uint8_t *find(const struct area *area, enum xsave_component component, size_t size)
{
	uint64_t offset = component_offset(area, component);

	return offset <= area->size && size <= area->size - offset ? area->bytes + offset : NULL;
}

static int read_vectors(const struct area *area, struct vector_registers *registers)
{
	for (const struct slice *slice = slices; slice < slices + ARRAY_LEN(slices); slice++) {
		if (!(area->in_use & BIT(slice->component)))
			continue;

		const uint8_t *bytes = find(area, slice->component, 16 * slice->bytes);
		if (!bytes)
			return -EBADMSG;
		for (unsigned i = 0; i < 16; i++)
			memcpy(&registers->vectors[slice->first_register + i][slice->first_byte],
			       bytes + i * slice->bytes, slice->bytes);
	}
	return 0;
}

static int read_masks(const struct area *area, struct vector_registers *registers)
{
	if (!(area->in_use & BIT(XSAVE_OPMASK)))
		return 0;

	const uint8_t *bytes = find(area, XSAVE_OPMASK, 8 * sizeof(uint64_t));
	if (!bytes)
		return -EBADMSG;
	for (unsigned i = 0; i < 8; i++)
		registers->masks[i] = load64(bytes + i * sizeof(uint64_t));
	return 0;
}

/* The registers are stored from the top of their stack, but their tags by physical number. */
static void read_x87(const struct area *area, struct vector_registers *registers)
{
	unsigned top = area->bytes[X87_STATUS_AT + 1] >> 3 & 7;

	for (unsigned i = 0; (area->in_use & BIT(XSAVE_X87)) && i < CAPTURE_X87; i++) {
		if (!(area->bytes[X87_TAGS_AT] & BIT((top + i) % CAPTURE_X87)))
			continue;
		registers->x87_in_use |= BIT(i);
		memcpy(registers->x87[i], area->bytes + X87_AT + 16 * i, CAPTURE_X87_BYTES);
	}
}

/* Only the compacted format leaves MXCSR unwritten while the XMM and YMM state is unused. */
static uint32_t read_mxcsr(const struct area *area)
{
	if ((area->format & COMPACTED) && !(area->in_use & (BIT(XSAVE_SSE) | BIT(XSAVE_YMM_UPPER))))
		return MXCSR_DEFAULT;
	return (uint32_t)load64(area->bytes + MXCSR_AT);
}

static enum upper_state read_upper_state(const struct area *area)
{
	if (area->layout->upper_untracked)
		return UPPER_UNKNOWN;
	return area->in_use & (BIT(XSAVE_YMM_UPPER) | BIT(XSAVE_ZMM_UPPER)) ? UPPER_DIRTY
									    : UPPER_CLEAN;
}

int xsave_read(const struct xsave_layout *layout, const void *bytes, size_t size,
	       struct vector_registers *ret)
{
	struct area area = { layout, bytes, size, .in_use = BIT(XSAVE_X87) | BIT(XSAVE_SSE) };
	bool avx = layout->features & BIT(XSAVE_YMM_UPPER);
	bool avx512 = layout->features & BIT(XSAVE_ZMM_UPPER);

	if (size < (layout->features ? EXTENDED_AT : XSAVE_LEGACY_BYTES))
		return -EBADMSG;
	if (layout->features) {
		area.in_use = load64(area.bytes + XSTATE_BV_AT) & layout->features;
		area.format = load64(area.bytes + XCOMP_BV_AT);
	}

	struct vector_registers registers = {
		.vector_count = avx512 ? 32 : 16,
		.vector_bytes = avx512 ? 64 : (avx ? 32 : 16),
		.mask_count = avx512 ? 8 : 0,
		.upper = read_upper_state(&area),
		.has_control = true,
		.control = read_mxcsr(&area),
	};

	if (read_vectors(&area, &registers) < 0 || read_masks(&area, &registers) < 0)
		return -EBADMSG;
	read_x87(&area, &registers);
	*ret = registers;
	return 0;
}
