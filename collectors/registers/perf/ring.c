#include "collectors/registers/perf/ring.h"

#include <errno.h>
#include <string.h>

static void copy_out(const struct ring *ring, uint64_t position, void *target, size_t size)
{
	size_t offset = position & (ring->size - 1), first = MIN(size, ring->size - offset);

	memcpy(target, ring->data + offset, first);
	memcpy((uint8_t *)target + first, ring->data, size - first);
}

static uint64_t count_lost(const struct perf_event_header *header, const uint64_t *record)
{
	size_t words = header->size / sizeof(*record);

	switch (header->type) {
	case PERF_RECORD_LOST: /* The header, an id and the count. */
		return words > 2 ? record[2] : 0;
	case PERF_RECORD_LOST_SAMPLES:
		return words > 1 ? record[1] : 0;
	default:
		return header->type == PERF_RECORD_THROTTLE;
	}
}

int ring_next_sample(struct ring *ring, uint64_t record[RECORD_WORDS_MAX])
{
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = ring->control->data_tail;
	struct perf_event_header header;

	while (tail != head) {
		copy_out(ring, tail, &header, sizeof(header));
		if (head - tail > ring->size || header.size < sizeof(header) ||
		    header.size > head - tail)
			return -EBADMSG;

		copy_out(ring, tail, record, header.size);
		tail += header.size;
		__atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
		if (header.type == PERF_RECORD_SAMPLE)
			return header.size;
		ring->lost += count_lost(&header, record);
	}
	return 0;
}
