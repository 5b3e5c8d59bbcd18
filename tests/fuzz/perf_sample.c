/* The input is a request, a word that picks its layout and a place in a ring, and then records.
 * They are decoded as they stand, and again after a trip through the ring. */
#include "collectors/registers/perf/ring.h"
#include "collectors/registers/perf/sample.h"

#include <assert.h>
#include <string.h>

#define RING_BYTES 4096
#define PREFIX_BYTES (SIMD_ATTR_SIZE + sizeof(uint64_t))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_within(const void *part, size_t part_size, const uint64_t *record, size_t size)
{
	assert(part_size == 0 || (part > (const void *)record &&
				  (const char *)part + part_size <= (const char *)record + size));
}

static void decode(const struct sample_request *request, const uint64_t *record, size_t size)
{
	struct vector_registers registers;
	struct sample sample;

	if (sample_decode(request, record, size, &sample) < 0)
		return;

	const struct words parts[] = { sample.read,  sample.callchain,	  sample.branches,
				       sample.stack, sample.user.general, sample.intr.general,
				       sample.aux };

	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		check_within(parts[i].at, parts[i].count * sizeof(uint64_t), record, size);
	check_within(sample.raw, sample.raw_size, record, size);
	sample_read_vectors(request, &sample.user, &registers);
	sample_read_vectors(request, &sample.intr, &registers);
}

static void decode_ring(const struct sample_request *request, uint64_t tail, const uint8_t *data,
			size_t size)
{
	static uint64_t record[RECORD_WORDS_MAX];
	struct perf_event_mmap_page control = { .data_tail = tail, .data_head = tail + size };
	uint8_t bytes[RING_BYTES] = { 0 };
	struct ring ring = { &control, bytes, RING_BYTES, 0 };
	size_t offset = tail % RING_BYTES, kept = MIN(size, RING_BYTES);
	size_t first = MIN(kept, RING_BYTES - offset);

	memcpy(bytes + offset, data, first);
	memcpy(bytes, data + first, kept - first);
	for (int r; (r = ring_next_sample(&ring, record)) > 0;)
		decode(request, record, r);
	assert(control.data_tail - tail <= size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sample_request request;
	uint64_t choice;

	if (size < PREFIX_BYTES)
		return 0;
	memcpy(&request.simd, data, SIMD_ATTR_SIZE);
	memcpy(&choice, data + SIMD_ATTR_SIZE, sizeof(choice));
	request.layout = choice % 4 % 3;
	decode(&request, (const uint64_t *)(data + PREFIX_BYTES), size - PREFIX_BYTES);
	decode_ring(&request, choice, data + PREFIX_BYTES, size - PREFIX_BYTES);
	return 0;
}
