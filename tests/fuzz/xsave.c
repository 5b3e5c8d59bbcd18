/* The input is a CPU's XSAVE layout, and then an area. */
#include "collectors/registers/task/xsave.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint32_t numbers[XSAVE_COMPONENTS][2];
	struct vector_registers registers;

	if (size < sizeof(numbers))
		return 0;
	memcpy(numbers, data, sizeof(numbers));

	struct xsave_layout layout = { .features = numbers[0][0] };

	for (unsigned i = XSAVE_YMM_UPPER; i < XSAVE_COMPONENTS; i++) {
		layout.components[i].size = numbers[i][0];
		layout.components[i].offset = numbers[i][1];
		layout.components[i].aligned = numbers[0][1] >> i & 1;
	}
	xsave_size(&layout);
	if (xsave_read(&layout, data + sizeof(numbers), size - sizeof(numbers), &registers) == 0)
		assert(registers.vector_count <= CAPTURE_VECTORS &&
		       registers.vector_bytes <= CAPTURE_VECTOR_BYTES);
	return 0;
}
