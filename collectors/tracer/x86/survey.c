#include "collectors/tracer/x86/survey.h"

#include <vecmond/text.h>

#include <fcntl.h>
#include <fnmatch.h>

#define MKL_WORDS "MKL's vector maths (log, exp, sqrt and the like) masks the traps while it runs."
#define BOXING_WORDS "A runtime keeps pointers in NaNs, so its NaNs carry no marks."
/* Where two NaNs meet in x87 arithmetic, as in R's sum(), the larger payload wins. A mark is larger
 * than the payload of R's NA, and would turn a missing value into a plain NaN. */
#define PAYLOAD_WORDS "A runtime tells NA from NaN by the payload, so its NaNs carry no marks."

/* The files are shell patterns for a base name. */
static const struct runtime {
	const char *files;
	const char *words;
	enum marking marking;
} runtimes[] = {
	{ "libmkl_*", MKL_WORDS, MARK_ALL },
	{ "libtorch_cpu*",
	  "PyTorch does not trap in BF16 matrix products, nor in log, exp or sqrt if it was built "
	  "with MKL.",
	  MARK_ALL },
	{ "libjvm*", "A JVM masks the traps in all Java code.", MARK_ALL },
	{ "libcuda.*", "Nothing on a GPU traps.", MARK_ALL },
	{ "libamdhip*", "Nothing on a GPU traps.", MARK_ALL },
	{ "luajit*", BOXING_WORDS, MARK_FLOATS_ONLY },
	{ "libluajit*", BOXING_WORDS, MARK_FLOATS_ONLY },
	{ "libmozjs*", BOXING_WORDS, MARK_FLOATS_ONLY },
	{ "libxul*", BOXING_WORDS, MARK_FLOATS_ONLY },
	{ "libjavascriptcore*", BOXING_WORDS, MARK_FLOATS_ONLY },
	{ "libR.so*", PAYLOAD_WORDS, MARK_NONE },
	{ "R", PAYLOAD_WORDS, MARK_NONE }, /* If it was built without its shared library. */
	{ "liboctave*", PAYLOAD_WORDS, MARK_NONE },
};

static void note_file(const struct tracer *tracer, struct traced_process *process, const char *path)
{
	for (const struct runtime *each = runtimes; each < runtimes + ARRAY_LEN(runtimes); each++)
		if (fnmatch(each->files, text_base_name(path), 0) == 0) {
			tracer_tell_blind(tracer, each->words);
			process->marking = MAX(process->marking, each->marking);
		}
}

void survey_process(const struct tracer *tracer, const struct tracee *tracee)
{
	uint64_t code_kib = thread_status_field(tracee->id.tid, "VmLib", 10);
	struct mapping mapping;
	char path[32];

	if (code_kib > 0 && code_kib == tracee->process->surveyed_code_kib)
		return;
	tracee->process->surveyed_code_kib = code_kib;

	snprintf(path, sizeof(path), "/proc/%d/maps", tracee->id.tid);
	CLEANUP(memory_map_close) struct memory_map map = memory_map_open(AT_FDCWD, path);
	while (memory_map_next(&map, &mapping))
		if (mapping.executable)
			note_file(tracer, tracee->process, mapping.path);
}
