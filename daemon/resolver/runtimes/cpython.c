/* Where each release keeps its frames. The offsets are offsetof() on its own headers, and are the
 * same on x86-64 and arm64. */
#include "daemon/resolver/runtimes/cpython.h"

#include <vecmond/text.h>

#include <string.h>

#define OLDEST 8
#define FIRST_SELF_DESCRIBING 13
#define NEWEST 14
#define FINAL_RELEASE 0xf
#define DEBUG_WORDS 64

enum field {
	INTERPRETERS,
	INTERPRETER_NEXT,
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

/* clang-format off */

/* Offsets in bytes. A field that is left out is at 0, or is not needed. */
static const uint16_t offsets_by_release[FIRST_SELF_DESCRIBING][FIELD_COUNT] = {
	[8 ... 9] = {
		[INTERPRETERS] = 32, [THREADS] = 8,
		[THREAD_NEXT] = 8, [THREAD_ID] = 176, [THREAD_FRAME] = 24,
		[PREVIOUS] = 24, [CODE] = 32, [POSITION] = 104,
		[FILE_NAME] = 104, [NAME] = 112, [FIRST_LINE] = 40, [LINES] = 120,
	},
	[10] = {
		[INTERPRETERS] = 32, [THREADS] = 8,
		[THREAD_NEXT] = 8, [THREAD_ID] = 176, [THREAD_FRAME] = 24,
		[PREVIOUS] = 24, [CODE] = 32, [POSITION] = 96,
		[FILE_NAME] = 104, [NAME] = 112, [FIRST_LINE] = 40, [LINES] = 120,
	},
	[11] = {
		[INTERPRETERS] = 40, [THREADS] = 16,
		[THREAD_NEXT] = 8, [THREAD_ID] = 152, [THREAD_FRAME] = 56,
		[PREVIOUS] = 48, [CODE] = 32, [POSITION] = 56, [OWNER] = 68,
		[FILE_NAME] = 112, [NAME] = 120, [FIRST_LINE] = 72, [LINES] = 136, [BYTECODE] = 184,
	},
	[12] = {
		[INTERPRETERS] = 40, [THREADS] = 72,
		[THREAD_NEXT] = 8, [THREAD_ID] = 136, [THREAD_FRAME] = 56,
		[PREVIOUS] = 8, [CODE] = 0, [POSITION] = 56, [OWNER] = 70,
		[FILE_NAME] = 112, [NAME] = 120, [FIRST_LINE] = 68, [LINES] = 136, [BYTECODE] = 192,
	},
};

/* Later releases list their own offsets in _Py_DebugOffsets, at the start of _PyRuntime. These are
 * the numbers of the words there that hold them. */
static const uint8_t debug_words_by_release[NEWEST + 1][FIELD_COUNT] = {
	[13] = {
		[INTERPRETERS] = 5, [INTERPRETER_NEXT] = 8, [THREADS] = 9,
		[THREAD_NEXT] = 21, [THREAD_ID] = 24, [THREAD_FRAME] = 23,
		[PREVIOUS] = 29, [CODE] = 30, [POSITION] = 31, [OWNER] = 33,
		[FILE_NAME] = 35, [NAME] = 36, [FIRST_LINE] = 39, [LINES] = 38, [BYTECODE] = 43,
	},
	[14] = {
		[INTERPRETERS] = 5, [INTERPRETER_NEXT] = 8, [THREADS] = 9,
		[THREAD_NEXT] = 24, [THREAD_ID] = 27, [THREAD_FRAME] = 26,
		[PREVIOUS] = 32, [CODE] = 33, [POSITION] = 34, [OWNER] = 36,
		[FILE_NAME] = 40, [NAME] = 41, [FIRST_LINE] = 44, [LINES] = 43, [BYTECODE] = 48,
	},
};

/* clang-format on */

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
		uint64_t offset = words[debug_words_by_release[minor][i]];

		if (offset > UINT16_MAX)
			return "does not describe its frames";
		offsets[i] = (uint16_t)offset;
	}
	return NULL;
}

static void take_offsets(uint64_t runtime, unsigned minor, const uint16_t offsets[FIELD_COUNT],
			 struct interpreter *python)
{
	python->version = minor;
	python->layout = (struct python_layout){ .interpreter = runtime + offsets[INTERPRETERS],
						 .interpreter_next = offsets[INTERPRETER_NEXT],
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
	python->offsets[CPYTHON_CODE_FILE] = offsets[FILE_NAME];
	python->offsets[CPYTHON_CODE_LINES] = offsets[LINES];
	python->offsets[CPYTHON_CODE_BYTECODE] = offsets[BYTECODE];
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

/* Before 3.11 there is no Py_Version, and the version is in the name of the file. */
static void attach(struct interpreter *ret, const struct memory_reader *memory,
		   const uint64_t addresses[], const char *file_name)
{
	uint64_t runtime = addresses[0];
	uint32_t number = find_version(memory, addresses[1], file_name);
	unsigned major = number >> 24, minor = number >> 16 & 0xff;
	const char *problem = NULL;
	uint16_t offsets[FIELD_COUNT];

	if (number == 0) {
		TEXT_COPY(ret->note, "No Python frames: this CPython does not tell its version.");
		return;
	}
	if (major != 3 || minor < OLDEST || minor > NEWEST)
		problem = "is not known to this vecmond";
	else if ((number >> 4 & 0xf) != FINAL_RELEASE)
		problem = "is a pre-release";
	else if (minor >= FIRST_SELF_DESCRIBING)
		problem = read_debug_offsets(memory, runtime, minor, offsets);
	else
		memcpy(offsets, offsets_by_release[minor], sizeof(offsets));

	if (problem)
		TEXT_FORMAT(ret->note, "No Python frames: CPython %u.%u %s.", major, minor,
			    problem);
	else
		take_offsets(runtime, minor, offsets, ret);
}

/* Builds of 3.14 with the tail-calling interpreter have a function for each opcode. One of those is
 * on the stack for each call of the loop, and the loop's own function is often inlined. */
static bool is_loop(const char *function)
{
	return strcmp(function, "_PyEval_EvalFrameDefault") == 0 ||
	       text_after(function, "_TAIL_CALL_");
}

const struct frame_reader cpython_reader = {
	.name = "cpython",
	.symbols = { "_PyRuntime", "Py_Version" },
	.attach = attach,
	.read = cpython_read_frames,
	.is_loop = is_loop,
	.unread_note = "Some Python frames could not be read.",
	.not_copied = "[Python frames not copied]",
	.not_readable = "[Python frames not readable]",
	.no_frames = "[thread runs no Python]",
};
