#include "collectors/tracer/x86/survey.h"

#include <vecmond/text.h>

#include <fcntl.h>

#define MKL_WORDS "MKL's vector maths (log, exp, sqrt and the like) masks the traps while it runs."
#define BOXING_WORDS "A runtime keeps pointers in NaNs, so its NaNs carry no marks."

/* By the start of a file's name. */
static const struct {
	const char *name;
	const char *words;
	bool boxes_nans;
} runtimes[] = {
	{ "libmkl_", MKL_WORDS, false },
	{ "libtorch_cpu",
	  "PyTorch does not trap in BF16 matrix products, nor in log, exp or sqrt if it was built "
	  "with MKL.",
	  false },
	{ "libjvm", "A JVM masks the traps in all Java code.", false },
	{ "libcuda.", "Nothing on a GPU traps.", false },
	{ "libamdhip", "Nothing on a GPU traps.", false },
	{ "luajit", BOXING_WORDS, true },
	{ "libluajit", BOXING_WORDS, true },
	{ "libmozjs", BOXING_WORDS, true },
	{ "libxul", BOXING_WORDS, true },
	{ "libjavascriptcore", BOXING_WORDS, true },
};

void survey_process(const struct tracer *tracer, const struct tracee *tracee)
{
	struct mapping mapping;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/maps", tracee->id.tid);
	CLEANUP(memory_map_close) struct memory_map map = memory_map_open(AT_FDCWD, path);
	while (memory_map_next(&map, &mapping))
		for (size_t i = 0; mapping.executable && i < ARRAY_LEN(runtimes); i++)
			if (text_after(text_base_name(mapping.path), runtimes[i].name)) {
				tracer_tell_blind(tracer, runtimes[i].words);
				tracee->process->boxes_nans |= runtimes[i].boxes_nans;
			}
	tracee->process->surveyed = true;
}
