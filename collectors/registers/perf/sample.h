/* Decodes PERF_RECORD_SAMPLE. Pure, and bounds-checked.
 *
 * The request's sample_type alone says which fields are there. The kernel implies some flags from
 * others, such as IP from CODE_PAGE_SIZE, but only to compute a value and never to write
 * a field. */
#pragma once

#include "collectors/registers/perf/attr.h"

#include <vecmond/capture.h>

#define REGS_ABI_SIMD 4 /* A bit beside PERF_SAMPLE_REGS_ABI_32 and _64. */

/* Part of the record. */
struct words {
	const uint64_t *at;
	size_t count;
};

struct register_block {
	const uint64_t *at; /* Register by register, lowest word first. */
	size_t count;
	size_t words; /* Of each. */
};

struct sample_regs {
	uint64_t abi; /* If it is 0, there are no registers. */
	uint64_t mask;
	struct words general; /* One for each bit of the mask. */
	struct register_block vectors;
	struct register_block predicates;
};

/* A field that was not asked for is zero. */
struct sample {
	uint16_t misc;
	uint64_t identifier, ip;
	uint32_t pid, tid;
	uint64_t time, addr, id, stream_id;
	uint32_t cpu;
	uint64_t period;
	struct words read;
	struct words callchain;
	const uint8_t *raw;
	uint32_t raw_size;
	struct words branches; /* Three words each. */
	struct sample_regs user;
	struct words stack;
	uint64_t stack_used;
	uint64_t weight, data_src, transaction;
	struct sample_regs intr;
	uint64_t phys_addr, cgroup, data_page_size, code_page_size;
	struct words aux;
};

/* size is how many bytes there are at record, and the result points into them. Returns -EBADMSG
 * unless the fields end exactly at the size in the record's header, and -EOPNOTSUPP for a
 * sample_type with an unknown flag. */
int sample_decode(const struct sample_request *request, const uint64_t *record, size_t size,
		  struct sample *ret);

/* A general register, by its bit in the mask. Returns false if the sample lacks it. */
bool sample_regs_get(const struct sample_regs *regs, unsigned bit, uint64_t *ret);

/* The x86 vector registers, from the SIMD block or else the legacy XMM bits. Returns -ENODATA if
 * there are none. */
int sample_read_vectors(const struct sample_request *request, const struct sample_regs *regs,
			struct vector_registers *ret);

/* Whichever of the two sets of registers the sample has. */
static inline const struct sample_regs *sample_any_regs(const struct sample *sample)
{
	return sample->user.abi ? &sample->user : &sample->intr;
}
