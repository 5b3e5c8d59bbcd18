/* Reads the vector registers out of an x86 XSAVE area, in its standard or compacted format.
 * Pure, and bounds-checked. Intel's manual describes the area in volume 1, chapter 13. */
#pragma once

#include <vecmond/capture.h>

#define XSAVE_LEGACY_BYTES 512 /* All that a CPU without XSAVE has. */

enum xsave_component {
	XSAVE_X87 = 0,
	XSAVE_SSE = 1,
	XSAVE_YMM_UPPER = 2,
	XSAVE_OPMASK = 5,
	XSAVE_ZMM_UPPER = 6,
	XSAVE_ZMM_16_31 = 7,
	XSAVE_COMPONENTS /* Later ones hold no vector register. */
};

/* What CPUID leaf 0xd says, and how the CPU behaves. */
struct xsave_layout {
	uint64_t features; /* XCR0, or 0 without XSAVE. */
	struct {
		uint32_t size;
		uint32_t offset; /* In the standard format. */
		bool aligned;	 /* To 64 bytes, in the compacted format. */
	} components[XSAVE_COMPONENTS];
	bool upper_untracked; /* The upper halves count as in use even after vzeroupper. */
};

/* How much of an area's start holds every vector register, in either format. */
size_t xsave_size(const struct xsave_layout *layout);

/* The same for the compacted format alone, in which an area can end sooner. */
size_t xsave_compacted_size(const struct xsave_layout *layout);

/* Returns -EBADMSG if a component that is in use does not lie within size. */
int xsave_read(const struct xsave_layout *layout, const void *bytes, size_t size,
	       struct vector_registers *ret);
