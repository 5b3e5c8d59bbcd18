/* Where each release keeps its frames. The offsets are offsetof() on its own headers, and are the
 * same on x86-64 and arm64. */
#include "daemon/stacks/cpython.h"

#include <vecmond/text.h>

#include <string.h>

#define OLDEST 8
#define FIRST_SELF_DESCRIBING 13
#define NEWEST 14
#define FINAL_RELEASE 0xf
#define DEBUG_WORDS 64

enum field {
	INTERPRETERS,
	THREADS,
	THREAD_NEXT,
	THREAD_ID,
	THREAD_FRAME,
	PREVIOUS,
	CODE,
	POSITION,
	OWNER,
	FILE_NAME,
	NAME,
	FIRST_LINE,
	LINES,
	BYTECODE,
	FIELD_COUNT
};

static const uint16_t fields[NEWEST - OLDEST + 1][FIELD_COUNT] = {
	{ 32, 8, 8, 176, 24, 24, 32, 104, 0, 104, 112, 40, 120, 0 },
	{ 32, 8, 8, 176, 24, 24, 32, 104, 0, 104, 112, 40, 120, 0 },
	{ 32, 8, 8, 176, 24, 24, 32, 96, 0, 104, 112, 40, 120, 0 },
	{ 40, 16, 8, 152, 56, 48, 32, 56, 68, 112, 120, 72, 136, 184 },
	{ 40, 72, 8, 136, 56, 8, 0, 56, 70, 112, 120, 68, 136, 192 },
	/* From 3.13: which word of _Py_DebugOffsets, at the start of _PyRuntime, has the offset. */
	{ 5, 9, 21, 24, 23, 29, 30, 31, 33, 35, 36, 39, 38, 43 },
	{ 5, 9, 24, 27, 26, 32, 33, 34, 36, 40, 41, 44, 43, 48 },
};

/* Returns why not, or NULL. */
static const char *read_debug_offsets(const struct memory_reader *memory, uint64_t runtime,
				      unsigned minor, uint16_t offsets[FIELD_COUNT])
{
	uint64_t words[DEBUG_WORDS];

	if (!memory->read(memory->context, runtime, words, sizeof(words)) ||
	    memcmp(words, "xdebugpy", 8) != 0 || words[1] >> 16 != (3 << 8 | minor))
		return "does not describe its frames";
	if (words[2])
		return "is a free-threaded build";
	for (size_t i = 0; i < FIELD_COUNT; i++) {
		if (words[offsets[i]] > UINT16_MAX)
			return "does not describe its frames";
		offsets[i] = (uint16_t)words[offsets[i]];
	}
	return NULL;
}

static void take_offsets(uint64_t runtime, unsigned minor, const uint16_t offsets[FIELD_COUNT],
			 struct cpython *python)
{
	python->minor = minor;
	python->layout = (struct python_layout){ .interpreter = runtime + offsets[INTERPRETERS],
						 .interpreter_threads = offsets[THREADS],
						 .thread_next = offsets[THREAD_NEXT],
						 .thread_id = offsets[THREAD_ID],
						 .thread_frame = offsets[THREAD_FRAME],
						 .has_cframe = minor == 11 || minor == 12,
						 .cframe_frame = minor == 11 ? 8 : 0,
						 .frame_previous = offsets[PREVIOUS],
						 .frame_code = offsets[CODE],
						 .frame_position = offsets[POSITION],
						 .frame_owner = offsets[OWNER],
						 .code_name = offsets[NAME],
						 .code_first_line = offsets[FIRST_LINE] };
	python->code_file = offsets[FILE_NAME];
	python->code_lines = offsets[LINES];
	python->code_bytecode = offsets[BYTECODE];
}

/* In the form of Py_Version, or 0. */
static uint32_t find_version(const struct memory_reader *memory, uint64_t address,
			     const char *file_name)
{
	const char *minor = text_after(text_after(file_name, "lib") ?: file_name, "python3.");
	uint32_t version;

	if (address)
		return memory->read(memory->context, address, &version, sizeof(version)) ? version
											 : 0;
	version = minor ? (uint32_t)MIN(strtoul(minor, NULL, 10), 11) : 11;
	return version < 11 ? 3 << 24 | version << 16 | FINAL_RELEASE << 4 : 0;
}

void cpython_identify(const struct memory_reader *memory, uint64_t runtime, uint64_t version,
		      const char *file_name, struct cpython *ret)
{
	uint32_t number = find_version(memory, version, file_name);
	unsigned major = number >> 24, minor = number >> 16 & 0xff;
	const char *problem = NULL;
	uint16_t offsets[FIELD_COUNT];

	*ret = (struct cpython){ 0 };
	if (number == 0) {
		TEXT_COPY(ret->note, "No Python frames: this CPython does not tell its version.");
		return;
	}
	if (major != 3 || minor < OLDEST || minor > NEWEST)
		problem = "is not known to this vecmond";
	else if ((number >> 4 & 0xf) != FINAL_RELEASE)
		problem = "is a pre-release";
	else
		memcpy(offsets, fields[minor - OLDEST], sizeof(offsets));
	if (!problem && minor >= FIRST_SELF_DESCRIBING)
		problem = read_debug_offsets(memory, runtime, minor, offsets);

	if (problem)
		TEXT_FORMAT(ret->note, "No Python frames: CPython %u.%u %s.", major, minor,
			    problem);
	else
		take_offsets(runtime, minor, offsets, ret);
}
