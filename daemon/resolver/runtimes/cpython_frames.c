/* Names a chain of frames. It is read after the capture, so a code object may have been freed. */
#include "daemon/resolver/runtimes/cpython.h"

#include <vecmond/runtimes.h>
#include <vecmond/text.h>

#include <fnmatch.h>
#include <string.h>
#include <unistr.h>

#define LINE_TABLE_BYTES_MAX (256 << 10)
#define CHARACTERS_MAX 256
#define CODE_BYTES 256 /* Holds every field that is read. */
#define BYTES_DATA 32
#define FIRST_MARKER_OWNER 3

/* The start of a str, and as far as the length, of a bytes. */
struct text_header {
	uint64_t references, type, length, hash;
	uint8_t state;
};

/* Takes the end of a string that is too long, since that tells more of a path. */
static bool read_string(const struct interpreter *python, const struct memory_reader *memory,
			uint64_t address, char *target, size_t size)
{
	uint8_t characters[4 * CHARACTERS_MAX], text[4 * CHARACTERS_MAX + 1];
	struct text_header header;

	if (!memory->read(memory->context, address, &header, sizeof(header)))
		return false;

	size_t width = header.state >> 2 & 7,
	       count = MIN(header.length, MIN(size, CHARACTERS_MAX) - 1);
	bool compact = header.state & 0x20, ascii = header.state & 0x40;
	uint64_t data = python->version < 12 ? (ascii ? 48 : 72) : (ascii ? 40 : 56);
	if (!compact || (width != 1 && width != 2 && width != 4) || count == 0 ||
	    !memory->read(memory->context, address + data + (header.length - count) * width,
			  characters, count * width))
		return false;

	uint8_t *end = text;
	for (size_t i = 0; i < count; i++) {
		uint32_t character = 0;

		memcpy(&character, characters + i * width, width);
		int length = u8_uctomb(end, le32toh(character), 4);
		end += length > 0 ? length : u8_uctomb(end, 0xfffd, 4);
	}
	*end = '\0';
	text_copy(target, size, (char *)text);
	return true;
}

/* In these three, position counts bytes of bytecode, and the result is 0 for no line. */

/* Pairs of a step in the bytecode and a step in the source. */
static int64_t line_in_3_8(const uint8_t *table, size_t size, int64_t line, int64_t position)
{
	for (size_t i = 0; i + 1 < size && (position -= table[i]) >= 0; i += 2)
		line += (int8_t)table[i + 1];
	return line;
}

/* Pairs of a range's length and its step in the source. */
static int64_t line_in_3_10(const uint8_t *table, size_t size, int64_t line, int64_t position)
{
	for (size_t i = 0; i + 1 < size; i += 2) {
		bool has_line = (int8_t)table[i + 1] != INT8_MIN;

		line += has_line ? (int8_t)table[i + 1] : 0;
		if ((position -= table[i]) < 0)
			return has_line ? line : 0;
	}
	return 0;
}

static int64_t signed_varint(const uint8_t *bytes, const uint8_t *end)
{
	int64_t value = 0;

	for (unsigned shift = 0; bytes < end && shift < 36; shift += 6) {
		value |= (int64_t)(*bytes & 0x3f) << shift;
		if (!(*bytes++ & 0x40))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* Entries whose first byte alone has bit 7 set: see CPython's Objects/locations.md. */
static int64_t line_in_3_11(const uint8_t *table, size_t size, int64_t line, int64_t position)
{
	for (size_t i = 0; i < size; i++) {
		unsigned kind = table[i] >> 3 & 15;

		if (!(table[i] & 0x80))
			continue;
		if (kind == 13 || kind == 14)
			line += signed_varint(table + i + 1, table + size);
		else if (kind == 11 || kind == 12)
			line += kind - 10;
		if ((position -= 2 * (int64_t)((table[i] & 7) + 1)) < 0)
			return kind == 15 ? 0 : line;
	}
	return 0;
}

static uint32_t find_line(const struct interpreter *python, const struct memory_reader *memory,
			  const struct python_frame *frame, uint64_t table_address)
{
	int64_t position = python->version >= 11 ? (int64_t)(frame->position - frame->code -
							     python->offsets[CPYTHON_CODE_BYTECODE])
						 : (int64_t)(int32_t)frame->position *
							   (python->version == 10 ? 2 : 1);
	uint64_t size;

	/* A frame that has not begun is just before its code. */
	if (position < 0)
		return position >= -2 ? frame->first_line : 0;
	if (!memory->read(memory->context, table_address + offsetof(struct text_header, length),
			  &size, sizeof(size)) ||
	    size > LINE_TABLE_BYTES_MAX)
		return 0;

	CLEANUP(freep) uint8_t *table = malloc(size + 1);
	if (!table || !memory->read(memory->context, table_address + BYTES_DATA, table, size))
		return 0;

	int64_t line =
		(python->version >= 11	 ? line_in_3_11
		 : python->version == 10 ? line_in_3_10
					 : line_in_3_8)(table, size, frame->first_line, position);
	return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}

static uint64_t code_field(const uint8_t code[CODE_BYTES], size_t offset)
{
	uint64_t word = 0;

	if (offset <= CODE_BYTES - sizeof(word))
		memcpy(&word, code + offset, sizeof(word));
	return word;
}

bool cpython_file_is_library(const char *file)
{
	/* Names in angle brackets are made up, as in <frozen runpy>. These hold typed-in code. */
	if (file[0] == '<')
		return fnmatch("<@(string|stdin|?(i)python-input-*)>", file, FNM_EXTMATCH) != 0;
	return path_is_installed(file);
}

static bool name_frame(const struct interpreter *python, const struct memory_reader *memory,
		       struct known_frame *known)
{
	const struct python_frame *frame = &known->copied;
	struct named_frame *ret = &known->named;
	size_t lines_at = python->offsets[CPYTHON_CODE_LINES];
	uint8_t code[CODE_BYTES] = { 0 };

	if (!memory->read(memory->context, frame->code, code,
			  MIN(lines_at + sizeof(uint64_t), sizeof(code))) ||
	    code_field(code, python->layout.code_name) != frame->name ||
	    (uint32_t)code_field(code, python->layout.code_first_line) != frame->first_line ||
	    !read_string(python, memory, frame->name, known->function, sizeof(known->function)) ||
	    !read_string(python, memory, code_field(code, python->offsets[CPYTHON_CODE_FILE]),
			 known->file, sizeof(known->file)))
		return false;

	*ret = BLANK_FRAME;
	ret->function = known->function;
	ret->file = known->file;
	ret->line = find_line(python, memory, frame, code_field(code, lines_at));
	ret->language = LANGUAGE_PYTHON;
	ret->library = cpython_file_is_library(known->file);
	/* Which frames have their own call of the interpreter's loop? All before 3.11, those with a
	 * flag in 3.11, and in later versions those above a marker. */
	if (python->version < 11 || (python->version == 11 && frame->owner))
		ret->role = FRAME_ENTERED;
	return true;
}

static bool is_same_frame(const struct python_frame *a, const struct python_frame *b)
{
	return a->code == b->code && a->position == b->position && a->name == b->name &&
	       a->first_line == b->first_line && a->owner == b->owner;
}

/* Returns NULL if its code object is no longer there. */
static const struct named_frame *recall_or_name(const struct interpreter *python,
						const struct memory_reader *memory,
						const struct python_frame *frame,
						struct interpreted_frames *frames)
{
	struct known_frame *new = &frames->known[frames->known_count];

	for (const struct known_frame *old = frames->known; old < new; old++)
		if (is_same_frame(&old->copied, frame))
			return &old->named;
	new->copied = *frame;
	if (!name_frame(python, memory, new))
		return NULL;
	frames->known_count++;
	return &new->named;
}

/* From 3.13 a frame with this file's name lies below each call of a constructor. */
static bool is_made_up(const struct named_frame *frame)
{
	return strcmp(frame->file, "__init__") == 0;
}

void cpython_read_frames(const struct interpreter *python, const struct memory_reader *memory,
			 const struct captured_stack *stack, struct interpreted_frames *ret)
{
	const struct python_chain *chain = &stack->python;
	bool after_gap = false;

	ret->count = 0;
	if (ret->known_count + PYTHON_FRAMES_MAX > ARRAY_LEN(ret->known))
		ret->known_count = 0;
	for (size_t i = 0; i < MIN(chain->count, PYTHON_FRAMES_MAX); i++) {
		struct named_frame *frame = &ret->frames[ret->count];

		if (python->version >= 12 && chain->frames[i].owner >= FIRST_MARKER_OWNER) {
			if (ret->count > 0)
				frame[-1].role = FRAME_ENTERED;
			continue;
		}

		const struct named_frame *named =
			recall_or_name(python, memory, &chain->frames[i], ret);

		after_gap |= !named;
		if (named && !is_made_up(named)) {
			*frame = *named;
			frame->guessed = after_gap;
			ret->count++;
		}
	}
	ret->copied = chain->looked;
	ret->complete = chain->looked && !after_gap && !chain->cut;
}
