#include "tests/fakes/simd_encoder.h"

#include <errno.h>
#include <string.h>

#define FIELD(attr, offset, type)                                                                  \
	({                                                                                         \
		type value_ = 0;                                                                   \
		if ((attr)->size >= (offset) + sizeof(type))                                       \
			memcpy(&value_, (const char *)(attr) + (offset), sizeof(type));            \
		value_;                                                                            \
	})
#define PUT(at, type, value) ((at) = mempcpy(at, &(type){ value }, sizeof(type)))

struct asked {
	bool enabled;
	unsigned vector_words, predicate_words;
	uint64_t vectors;
	uint32_t predicates;
};

static struct asked read_attr(enum fake_kernel kernel, const struct perf_event_attr *attr)
{
	size_t shift = kernel == KERNEL_MERGED ? 2 : 0;

	return (struct asked){
		.enabled = FIELD(attr, 144, uint16_t),
		.predicate_words = FIELD(attr, 144 + shift, uint16_t),
		.vector_words = FIELD(attr, 146 + shift, uint16_t),
		.predicates = FIELD(attr, 156, uint32_t),
		.vectors = FIELD(attr, 168, uint64_t),
	};
}

int simd_check_attr(enum fake_kernel kernel, const struct perf_event_attr *attr,
		    unsigned vector_bytes)
{
	struct asked asked = read_attr(kernel, attr);

	for (size_t i = 144; kernel == KERNEL_BEFORE_SIMD && i < attr->size; i++)
		if (FIELD(attr, i, uint8_t))
			return -E2BIG;
	if (kernel == KERNEL_MERGED && FIELD(attr, 150, uint16_t))
		return -EINVAL;
	if (!asked.enabled)
		return attr->sample_regs_user >> 32 ||
				       (attr->sample_regs_intr >> 32 && !attr->precise_ip)
			       ? -EINVAL
			       : 0;
	if (attr->type == PERF_TYPE_SOFTWARE)
		return -EOPNOTSUPP;
	if (attr->precise_ip || asked.vector_words < 2 || asked.vector_words * 8 > vector_bytes ||
	    asked.vectors != (asked.vector_words == 8 ? 0xffffffff : 0xffff))
		return -EINVAL;
	return !asked.predicates || (asked.predicates == 0xff && asked.predicate_words == 1 &&
				     vector_bytes == 64)
		       ? 0
		       : -EINVAL;
}

static uint64_t vector_word(const struct vector_registers *registers, unsigned number,
			    unsigned word)
{
	uint64_t value = 0;

	for (unsigned i = 0; i < 8; i++)
		value |= (uint64_t)registers->vectors[number][8 * word + i] << 8 * i;
	return value;
}

static char *put_simd(char *at, enum fake_kernel kernel, const struct asked *asked,
		      const struct vector_registers *registers)
{
	unsigned counts[] = { asked->vectors > 0xffff ? 32 : 16, asked->vector_words,
			      asked->predicates ? 8 : 0, asked->predicate_words };

	for (size_t i = 0; i < ARRAY_LEN(counts); i++) {
		if (kernel == KERNEL_V6)
			PUT(at, uint16_t, counts[i]);
		else
			PUT(at, uint64_t, counts[i]);
	}
	for (unsigned i = 0; i < counts[0] * counts[1]; i++)
		PUT(at, uint64_t, vector_word(registers, i / counts[1], i % counts[1]));
	for (unsigned i = 0; i < counts[2]; i++)
		PUT(at, uint64_t, registers->masks[i]);
	return at;
}

/* A general register's value is its own number. */
static char *put_registers(char *at, enum fake_kernel kernel, const struct perf_event_attr *attr,
			   const struct capture *capture)
{
	struct asked asked = read_attr(kernel, attr);
	uint64_t mask = attr->sample_regs_user | attr->sample_regs_intr;

	if (!capture->registers)
		return PUT(at, uint64_t, 0);

	PUT(at, uint64_t, (capture->isa == ISA_X86_32 ? 1 : 2) | (asked.enabled ? 4 : 0));
	for (unsigned bit = 0; bit < 64; bit++)
		if (mask >> bit & 1)
			PUT(at, uint64_t,
			    bit < 32 || asked.enabled
				    ? bit
				    : vector_word(capture->registers, bit / 2 - 16, bit % 2));
	return asked.enabled ? put_simd(at, kernel, &asked, capture->registers) : at;
}

size_t simd_encode(enum fake_kernel kernel, const struct perf_event_attr *attr,
		   const struct capture *capture, void *record)
{
	char *header = record, *at = header + 8;

	if (attr->sample_type & PERF_SAMPLE_IP)
		PUT(at, uint64_t, capture->location.address);
	if (attr->sample_type & PERF_SAMPLE_TID) {
		PUT(at, uint32_t, capture->task.pid);
		PUT(at, uint32_t, capture->task.tid);
	}
	if (attr->sample_type & PERF_SAMPLE_TIME)
		PUT(at, uint64_t, capture->time_ns);
	if (attr->sample_type & (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR))
		at = put_registers(at, kernel, attr, capture);

	size_t size = at - header;

	PUT(header, uint32_t, PERF_RECORD_SAMPLE);
	PUT(header, uint16_t, capture->in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
	PUT(header, uint16_t, size);
	return size;
}

bool simd_ring_write(struct perf_event_mmap_page *control, uint8_t *data, size_t data_size,
		     const void *record, size_t size)
{
	uint64_t head = control->data_head;

	if (head + size - __atomic_load_n(&control->data_tail, __ATOMIC_ACQUIRE) > data_size)
		return false;
	for (size_t i = 0; i < size; i++)
		data[(head + i) % data_size] = ((const uint8_t *)record)[i];
	__atomic_store_n(&control->data_head, head + size, __ATOMIC_RELEASE);
	return true;
}
