#include "collectors/registers/perf/sample.h"

#include "collectors/registers/perf/mask.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

#define WORD sizeof(uint64_t)
#define KNOWN_FIELDS ((UINT64_C(1) << 25) - 1) /* Up to PERF_SAMPLE_WEIGHT_STRUCT. */
#define BRANCH_WORDS 3

/* Newer than the oldest headers that vecmond builds with. */
#define FORMAT_LOST (1U << 4)
#define BRANCH_COUNTERS (1U << 19)

/* Once it has failed it yields zeros, so that only the end needs a check. */
struct reader {
	const struct sample_request *request;
	struct words rest;
	bool failed;
	bool index_without_branches;
};

static bool has(const struct reader *reader, uint64_t fields)
{
	return reader->request->attr.sample_type & fields;
}

static struct words take(struct reader *reader, uint64_t count, uint64_t words_each)
{
	struct words taken = { reader->rest.at, 0 };

	if (reader->failed || (words_each > 0 && count > reader->rest.count / words_each)) {
		reader->failed = true;
		return taken;
	}
	taken.count = count * words_each;
	reader->rest.at += taken.count;
	reader->rest.count -= taken.count;
	return taken;
}

static uint64_t take_word(struct reader *reader)
{
	struct words word = take(reader, 1, 1);

	return word.count ? *word.at : 0;
}

static struct words take_bytes(struct reader *reader, uint64_t size)
{
	reader->failed |= size % WORD != 0;
	return take(reader, size / WORD, 1);
}

static uint64_t take_field(struct reader *reader, uint64_t field)
{
	return has(reader, field) ? take_word(reader) : 0;
}

/* Narrower numbers lie in memory order within their word, whatever the byte order. */
static void take_pair(struct reader *reader, uint64_t field, uint32_t *first, uint32_t *second)
{
	uint64_t word = take_field(reader, field);

	memcpy(first, &word, sizeof(*first));
	memcpy(second, (const char *)&word + sizeof(*first), sizeof(*second));
}

static struct words take_read(struct reader *reader)
{
	uint64_t format = reader->request->attr.read_format;
	const uint64_t *start = reader->rest.at;
	uint64_t events = format & PERF_FORMAT_GROUP ? take_word(reader) : 1;

	take(reader, 1,
	     mask_count(format &
			(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)));
	take(reader, events, 1 + mask_count(format & (PERF_FORMAT_ID | FORMAT_LOST)));
	return (struct words){ start, reader->rest.at - start };
}

static void take_raw(struct reader *reader, struct sample *sample)
{
	const uint8_t *start = (const uint8_t *)reader->rest.at;

	if (reader->rest.count > 0)
		memcpy(&sample->raw_size, start, sizeof(sample->raw_size));
	if (take_bytes(reader, (uint64_t)sample->raw_size + sizeof(sample->raw_size)).count)
		sample->raw = start + sizeof(sample->raw_size);
}

static struct words take_branches(struct reader *reader)
{
	uint64_t type = reader->request->attr.branch_sample_type;
	uint64_t count = take_word(reader);

	if ((type & PERF_SAMPLE_BRANCH_HW_INDEX) && (count > 0 || reader->index_without_branches))
		take_word(reader);

	struct words branches = take(reader, count, BRANCH_WORDS);

	if (type & BRANCH_COUNTERS)
		take(reader, count, 1);
	return branches;
}

/* The kernel may give fewer or narrower registers than were asked for, but never more. */
static struct register_block take_block(struct reader *reader, uint64_t count, uint64_t words,
					uint64_t asked_mask, unsigned asked_words)
{
	reader->failed |= count > mask_count(asked_mask) || (count > 0 && words > asked_words);

	struct words all = take(reader, count, words);

	return all.count ? (struct register_block){ all.at, count, words }
			 : (struct register_block){ 0 };
}

static void take_simd(struct reader *reader, uint64_t vector_mask, uint64_t predicate_mask,
		      struct sample_regs *regs)
{
	const struct sample_request *request = reader->request;
	uint64_t counts[4];

	reader->failed |= request->layout == SIMD_NONE;
	if (request->layout == SIMD_DRAFT) {
		uint64_t word = take_word(reader);
		uint16_t narrow[ARRAY_LEN(counts)];

		memcpy(narrow, &word, sizeof(narrow));
		for (size_t i = 0; i < ARRAY_LEN(counts); i++)
			counts[i] = narrow[i];
	} else {
		for (size_t i = 0; i < ARRAY_LEN(counts); i++)
			counts[i] = take_word(reader);
	}
	regs->vectors = take_block(reader, counts[0], counts[1], vector_mask,
				   sample_request_vector_words(request));
	regs->predicates = take_block(reader, counts[2], counts[3], predicate_mask,
				      sample_request_predicate_words(request));
}

static void take_regs(struct reader *reader, uint64_t mask, uint64_t vector_mask,
		      uint64_t predicate_mask, struct sample_regs *regs)
{
	regs->abi = take_word(reader);
	if (regs->abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	regs->mask = mask;
	regs->general = take(reader, mask_count(mask), 1);
	if (regs->abi & REGS_ABI_SIMD)
		take_simd(reader, vector_mask, predicate_mask, regs);
}

static void take_stack(struct reader *reader, struct sample *sample)
{
	sample->stack = take_bytes(reader, take_word(reader));
	if (sample->stack.count > 0)
		sample->stack_used = take_word(reader);
	reader->failed |= sample->stack_used > sample->stack.count * WORD;
}

/* The order is that of the kernel's perf_output_sample(), which is not the order of the flags. */
static void take_fields(struct reader *reader, struct sample *sample)
{
	const struct perf_event_attr *attr = &reader->request->attr;
	const struct simd_attr *simd = &reader->request->simd;
	uint32_t reserved;

	sample->identifier = take_field(reader, PERF_SAMPLE_IDENTIFIER);
	sample->ip = take_field(reader, PERF_SAMPLE_IP);
	take_pair(reader, PERF_SAMPLE_TID, &sample->pid, &sample->tid);
	sample->time = take_field(reader, PERF_SAMPLE_TIME);
	sample->addr = take_field(reader, PERF_SAMPLE_ADDR);
	sample->id = take_field(reader, PERF_SAMPLE_ID);
	sample->stream_id = take_field(reader, PERF_SAMPLE_STREAM_ID);
	take_pair(reader, PERF_SAMPLE_CPU, &sample->cpu, &reserved);
	sample->period = take_field(reader, PERF_SAMPLE_PERIOD);
	if (has(reader, PERF_SAMPLE_READ))
		sample->read = take_read(reader);
	sample->callchain = take(reader, take_field(reader, PERF_SAMPLE_CALLCHAIN), 1);
	if (has(reader, PERF_SAMPLE_RAW))
		take_raw(reader, sample);
	if (has(reader, PERF_SAMPLE_BRANCH_STACK))
		sample->branches = take_branches(reader);
	if (has(reader, PERF_SAMPLE_REGS_USER))
		take_regs(reader, attr->sample_regs_user, simd->vectors_user, simd->predicates_user,
			  &sample->user);
	if (has(reader, PERF_SAMPLE_STACK_USER))
		take_stack(reader, sample);
	sample->weight = take_field(reader, PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT);
	sample->data_src = take_field(reader, PERF_SAMPLE_DATA_SRC);
	sample->transaction = take_field(reader, PERF_SAMPLE_TRANSACTION);
	if (has(reader, PERF_SAMPLE_REGS_INTR))
		take_regs(reader, attr->sample_regs_intr, simd->vectors_intr, simd->predicates_intr,
			  &sample->intr);
	sample->phys_addr = take_field(reader, PERF_SAMPLE_PHYS_ADDR);
	sample->cgroup = take_field(reader, PERF_SAMPLE_CGROUP);
	sample->data_page_size = take_field(reader, PERF_SAMPLE_DATA_PAGE_SIZE);
	sample->code_page_size = take_field(reader, PERF_SAMPLE_CODE_PAGE_SIZE);
	sample->aux = take_bytes(reader, take_field(reader, PERF_SAMPLE_AUX));
}

int sample_decode(const struct sample_request *request, const uint64_t *record, size_t size,
		  struct sample *ret)
{
	struct perf_event_header header;

	if (request->attr.sample_type & ~KNOWN_FIELDS)
		return -EOPNOTSUPP;
	if (size < sizeof(header))
		return -EBADMSG;
	memcpy(&header, record, sizeof(header));
	if (header.type != PERF_RECORD_SAMPLE || header.size < sizeof(header) ||
	    header.size > size || header.size % WORD != 0)
		return -EBADMSG;

	/* An empty branch stack has its hardware index or not, as the PMU's driver pleases. Only
	 * the record's size tells which. */
	for (int with_index = 0; with_index <= 1; with_index++) {
		struct reader reader = {
			.request = request,
			.rest = { record + 1, header.size / WORD - 1 },
			.index_without_branches = with_index,
		};
		struct sample sample = { .misc = header.misc };

		take_fields(&reader, &sample);
		if (!reader.failed && reader.rest.count == 0) {
			*ret = sample;
			return 0;
		}
	}
	return -EBADMSG;
}

bool sample_regs_get(const struct sample_regs *regs, unsigned bit, uint64_t *ret)
{
	const uint64_t *value = regs->general.at;

	MASK_FOREACH(each, regs->mask) {
		if (each == bit) {
			*ret = *value;
			return true;
		}
		value++;
	}
	return false;
}

static void store_word(uint8_t *vector, size_t index, uint64_t word)
{
	word = htole64(word);
	memcpy(vector + index * WORD, &word, WORD);
}

static bool read_legacy_xmm(const struct sample_regs *regs, struct vector_registers *registers)
{
	uint64_t word;

	registers->vector_count = 16;
	registers->vector_bytes = 16;
	for (unsigned i = 0; i < 2 * 16; i++) {
		if (!sample_regs_get(regs, LEGACY_XMM_FIRST_BIT + i, &word))
			return false;
		store_word(registers->vectors[i / 2], i % 2, word);
	}
	return true;
}

/* The kernel takes only full masks, so the registers are numbered from 0. */
static bool read_simd(const struct sample_regs *regs, struct vector_registers *registers)
{
	const struct register_block *vectors = &regs->vectors, *predicates = &regs->predicates;

	registers->vector_count = MIN(vectors->count, CAPTURE_VECTORS);
	registers->vector_bytes = MIN(vectors->words * WORD, CAPTURE_VECTOR_BYTES);
	registers->mask_count = MIN(predicates->count, CAPTURE_MASKS);
	for (size_t i = 0; i < registers->vector_count; i++)
		for (size_t k = 0; k < registers->vector_bytes / WORD; k++)
			store_word(registers->vectors[i], k, vectors->at[i * vectors->words + k]);
	for (size_t i = 0; i < registers->mask_count; i++)
		registers->masks[i] = predicates->at[i * predicates->words];
	return vectors->count > 0;
}

int sample_read_vectors(const struct sample_request *request, const struct sample_regs *regs,
			struct vector_registers *ret)
{
	struct vector_registers registers = { .upper = UPPER_UNKNOWN };

	/* With the SIMD fields in use, the legacy bits stand for other registers. */
	if (!(request->layout == SIMD_NONE ? read_legacy_xmm : read_simd)(regs, &registers))
		return -ENODATA;
	*ret = registers;
	return 0;
}
