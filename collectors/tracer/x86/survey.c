#include "collectors/tracer/x86/survey.h"

#include <vecmond/runtimes.h>
#include <vecmond/text.h>

#include <fcntl.h>

static void note_file(const struct tracer *tracer, struct traced_process *process, const char *path)
{
	RUNTIME_FOREACH(runtime) {
		enum marking marking = runtime->reads_payloads ? MARK_NONE
				       : runtime->boxes_nans   ? MARK_FLOATS_ONLY
							       : MARK_ALL;

		if ((!runtime->origin_limit && marking == MARK_ALL) ||
		    !patterns_match(&runtime->objects, text_base_name(path)))
			continue;
		if (runtime->origin_limit)
			tracer_tell_blind(tracer, runtime->origin_limit);
		if (marking > process->marking)
			process->marking = marking;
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
