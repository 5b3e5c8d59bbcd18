#include "tests/recordings/recording.h"

#include <vecmond/array.h>
#include <vecmond/hash.h>
#include <vecmond/text.h>

#include <err.h>
#include <zlib.h>

#define THREADS_MAX 256
#define ANONYMOUS "[anon]"
#define NEW_PART "part\n"

/* Generated code has no file. The low bits of its address tell its instructions apart. */
#define ANONYMOUS_OFFSET_MASK 0xfffff

/* The columns of a line, in hexadecimal. Zeros at its end are left out, and the name of the file
 * comes first. A new column goes last, so that older recordings stay readable. */
#define HIT_COLUMNS(X, hits) X(hits.lanes) X(hits.element) X(hits.results) X(hits.traits)
#define BLOCK_COLUMNS(X, block)                                                                    \
	X(block.ids[BLOCK_512_KIB]) X(block.ids[BLOCK_4_KIB]) X(block.nan) X(block.inf)
/* clang-format off */
#define COLUMNS(X) \
	X(process) X(thread) X(isa) X(has_registers) X(seen.has_mode) X(seen.control) \
	X(seen.class) X(seen.width) X(seen.resting_nan) X(seen.missing_value) \
	X(seen.tests_for_nan) X(seen.near_arithmetic) X(seen.mode) X(seen.dirty_upper) \
	X(location.offset) X(seen.lanes) X(seen.results) X(seen.finite) X(seen.makes_nan) \
	X(seen.makes_inf) X(seen.in_matrix_product) \
	HIT_COLUMNS(X, seen.nan) HIT_COLUMNS(X, seen.inf) HIT_COLUMNS(X, seen.denormal) \
	X(seen.block_count) BLOCK_COLUMNS(X, seen.blocks[0]) BLOCK_COLUMNS(X, seen.blocks[1]) \
	BLOCK_COLUMNS(X, seen.blocks[2]) BLOCK_COLUMNS(X, seen.blocks[3])
/* clang-format on */

struct numbering {
	uint32_t ids[THREADS_MAX];
	uint32_t count;
};

struct recording_writer {
	gzFile file;
	struct recording recording;
	size_t capacity;
	struct numbering processes;
	struct numbering threads;
	bool special_blocks[UINT16_MAX + 1]; /* Those that ever held a NaN or an infinity. */
};

static struct recorded_sample *append(struct recording *recording, size_t *capacity)
{
	if (recording->count == *capacity &&
	    !ARRAY_GROW(recording->samples, *capacity, 2 * recording->count + 1024))
		err(1, "recording");
	recording->part_starts[recording->part_count] = ++recording->count;
	return &recording->samples[recording->count - 1];
}

static bool begin_part(struct recording *recording)
{
	if (recording->part_count == RECORDING_PARTS_MAX)
		return false;
	recording->part_starts[++recording->part_count] = recording->count;
	return true;
}

static bool parse(char *line, struct recorded_sample *sample)
{
	struct code_location *location = &sample->location;
	char *rest = strchr(line, '\t');

	if (!rest)
		return false;
	*rest++ = '\0';
#define PARSE(column) sample->column = strtoull(rest, &rest, 16);
	COLUMNS(PARSE)

	TEXT_COPY(location->name, line);
	location->mapping = !line[0]			   ? MAPPING_UNKNOWN
			    : strcmp(line, ANONYMOUS) == 0 ? MAPPING_ANONYMOUS
							   : MAPPING_FILE;
	location->inode = hash_string(HASH_START, line);
	location->address = location->inode + location->offset;
	return *rest == '\n' && sample->process < RECORDING_PROCESSES_MAX &&
	       sample->seen.block_count <= MEMORY_OPERANDS_MAX;
}

bool recording_read(const char *path, struct recording *ret)
{
	struct recording recording = { .part_count = 1 };
	gzFile file = gzopen(path, "r");
	size_t capacity = 0;
	bool is_sound = file;
	char line[512];

	while (is_sound && gzgets(file, line, sizeof(line)))
		is_sound = strcmp(line, NEW_PART) == 0 ? begin_part(&recording)
						       : parse(line, append(&recording, &capacity));
	if (gzclose(file) != Z_OK || !is_sound || recording.part_count < 2) {
		recording_done(&recording);
		return false;
	}
	*ret = recording;
	return true;
}

void recording_done(struct recording *recording)
{
	free(MOVE(recording->samples));
}

struct recording_writer *recording_create(const char *path)
{
	gzFile file = gzopen(path, "w9");

	if (!file)
		return NULL;

	struct recording_writer *writer = calloc(1, sizeof(*writer));
	if (!writer)
		err(1, "recording");
	writer->file = file;
	writer->recording.part_count = 1;
	return writer;
}

/* Those past the limit share the last number. */
static uint32_t number_of(struct numbering *numbering, uint32_t id, uint32_t limit)
{
	for (uint32_t i = 0; i < numbering->count; i++)
		if (numbering->ids[i] == id)
			return i;
	if (numbering->count < limit)
		numbering->ids[numbering->count++] = id;
	return numbering->count - 1;
}

void recording_write(struct recording_writer *writer, const struct capture *capture)
{
	struct recorded_sample *sample = append(&writer->recording, &writer->capacity);
	struct observation *seen = &sample->seen;

	sample->process = number_of(&writer->processes, capture->task.pid, RECORDING_PROCESSES_MAX);
	sample->thread = 1 + number_of(&writer->threads, capture->task.tid, THREADS_MAX);
	inspect(capture, seen);
	if (capture->in_kernel)
		return;
	sample->isa = capture->isa;
	sample->has_registers = capture->registers;
	for (size_t i = 0; i < seen->block_count; i++)
		writer->special_blocks[seen->blocks[i].ids[BLOCK_512_KIB]] |=
			seen->blocks[i].nan || seen->blocks[i].inf;
	if (!seen->lanes && !seen->dirty_upper)
		return;
	sample->location = capture->location;
	if (capture->location.mapping != MAPPING_FILE) {
		TEXT_COPY(sample->location.name, ANONYMOUS);
		sample->location.offset = capture->location.address & ANONYMOUS_OFFSET_MASK;
	}
}

void recording_begin_part(struct recording_writer *writer)
{
	if (!begin_part(&writer->recording))
		errx(2, "too many parts");
}

/* Blocks that only ever hold numbers tell the rules nothing, and would be most of the file. */
static void drop_ordinary_blocks(const struct recording_writer *writer, struct observation *seen)
{
	struct data_block kept[MEMORY_OPERANDS_MAX] = { 0 };
	uint8_t count = 0;

	for (size_t i = 0; i < seen->block_count; i++)
		if (writer->special_blocks[seen->blocks[i].ids[BLOCK_512_KIB]])
			kept[count++] = seen->blocks[i];
	memcpy(seen->blocks, kept, sizeof(kept));
	seen->block_count = count;
}

static void print(gzFile file, const struct recorded_sample *sample)
{
#define VALUE(column) sample->column,
	const uint64_t values[] = { COLUMNS(VALUE) };
	size_t count = ARRAY_LEN(values);

	while (count > 1 && values[count - 1] == 0)
		count--;
	gzprintf(file, "%s\t", sample->location.name);
	for (size_t i = 0; i < count; i++)
		gzprintf(file, "%llx%c", (unsigned long long)values[i], i + 1 < count ? ' ' : '\n');
}

bool recording_close(struct recording_writer *writer)
{
	struct recording *recording = &writer->recording;

	for (size_t part = 0; part < recording->part_count; part++) {
		if (part > 0)
			gzputs(writer->file, NEW_PART);
		for (size_t i = recording->part_starts[part]; i < recording->part_starts[part + 1];
		     i++) {
			drop_ordinary_blocks(writer, &recording->samples[i].seen);
			print(writer->file, &recording->samples[i]);
		}
	}

	bool is_written = gzclose(writer->file) == Z_OK;
	recording_done(recording);
	free(writer);
	return is_written;
}
