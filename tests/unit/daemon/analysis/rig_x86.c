#include "tests/unit/daemon/analysis/rig.h"

#include "daemon/workloads/cpu_demand.h"
#include "daemon/workloads/users.h"
#include "tests/unit/unit.h"

#include <vecmond/hash.h>
#include <vecmond/settings.h>
#include <vecmond/text.h>

#define CODE_BYTES 6
#define CODE_START 0x10000
#define KERNEL_BYTES 0x10000

static const uint8_t instructions[][CODE_BYTES] = {
	/* vpxord ymm16, ymm16, ymm16, as in glibc's string functions. */
	[CLEARS_YMM16] = { 0x62, 0xa1, 0x7d, 0x20, 0xef, 0xc0 },
	[MULTIPLIES_ZMM] = { 0x62, 0xf1, 0x7c, 0x48, 0x59, 0xc0 },
	/* vmulps ymm0, ymm0, ymm0 */
	[MULTIPLIES_ONES] = { 0x62, 0xf1, 0x7c, 0x28, 0x59, 0xc0 },
	[MULTIPLIES_NANS] = { 0x62, 0xf1, 0x7c, 0x28, 0x59, 0xc0 },
	[FLUSHES_TO_ZERO] = { 0x62, 0xf1, 0x7c, 0x28, 0x59, 0xc0 },
	/* pause; pause; pause */
	[SPINS] = { 0xf3, 0x90, 0xf3, 0x90, 0xf3, 0x90 },
	/* add eax, eax, three times, in MPI's library. */
	[POLLS_IN_MPI] = { 0x01, 0xc0, 0x01, 0xc0, 0x01, 0xc0 },
};

bool rig_ended[RIG_PROCESSES];
char rig_announced[256];

static bool has_ended(uint32_t pid)
{
	return rig_ended[pid - FIRST_PID];
}

static void listen_in(enum finding_event event, const struct string_table *strings,
		      const struct finding *finding)
{
	(void)strings, (void)finding;
	TEXT_FORMAT(rig_announced, "%s%c", rig_announced, "+!@-"[event]);
}

static bool ask(void *context, const struct question *question)
{
	struct analysis_rig *rig = context;

	if (rig->question_count == RIG_QUESTIONS)
		return false;
	rig->questions[rig->question_count++] = *question;
	return true;
}

static void find_workload(void *context, const struct task_identity *task, struct workload *ret)
{
	*ret = ((struct analysis_rig *)context)->workloads[task->pid - FIRST_PID];
}

static void name_user(void *context, uint32_t uid, char *name)
{
	(void)context;
	snprintf(name, USER_NAME_SIZE, uid ? "%u" : "root", uid);
}

static bool read_demand(void *context, uint32_t pid, struct cpu_demand *ret)
{
	const struct analysis_rig *rig = context;
	double threads = rig->runnable_threads[pid - FIRST_PID];

	*ret = (struct cpu_demand){ .runnable_ns =
					    (uint64_t)(threads * (double)rig->now.monotonic_ns),
				    .allowed.words[0] = rig->allowed_cpus,
				    .host_cpus = RIG_HOST_CPUS };
	return threads > 0;
}

static void answer_all(struct analysis_rig *rig)
{
	while (rig->question_count > 0) {
		struct answer answer = { .question = rig->questions[--rig->question_count] };
		const struct question *question = &answer.question;

		TEXT_FORMAT(answer.executable, "/opt/a/long/way/down/program-%u",
			    rig->one_program ? FIRST_PID : question->task.pid);
		if (question->type == QUESTION_PROGRAM) {
			answer.incomplete = rig->answers_are_late;
			if (!answer.incomplete)
				TEXT_COPY(answer.script,
					  rig->scripts[question->task.pid - FIRST_PID]);
			answer.script_hash = hash_string(HASH_START, answer.script);
			analysis_learn(rig->analysis, &answer);
			continue;
		}
		answer.site_count = question->site_count;
		for (unsigned i = 0; i < answer.site_count; i++) {
			answer.sites[i] = BLANK_FRAME;
			answer.sites[i].object = "[anon]";
			answer.sites[i].symbol = question->symbols ? "kernel" : "";
			answer.sites[i].function_start = CODE_START - CAPTURE_CODE_BEFORE;
			answer.sites[i].function_end = CODE_START + KERNEL_BYTES;
		}
		analysis_learn(rig->analysis, &answer);
	}
}

void analysis_rig_reload(struct analysis_rig *rig, const char *config)
{
	struct settings_origin origin = { .path = unit_write("vecmond.conf", config) };
	struct settings *earlier = rig->settings;
	struct problem problem;

	ck_assert_msg(settings_load(&origin, &problem, &rig->settings) == 0, "%s", problem.reason);
	analysis_configure(rig->analysis, rig->settings);
	settings_free(earlier);
}

struct analysis_rig *analysis_rig_new(struct analysis_options options, const char *config)
{
	struct analysis_rig *rig = calloc(1, sizeof(*rig));

	ck_assert_ptr_nonnull(rig);
	rig->now = (struct moment){ 1000 * NS_PER_S, 1798192800 * NS_PER_S };
	for (unsigned i = 0; i < RIG_PROCESSES; i++) {
		rig->tasks[i] =
			(struct task_identity){ .pid = FIRST_PID + i, .tid = FIRST_PID + i };
		TEXT_FORMAT(rig->tasks[i].command, "job-%u", i);
		TEXT_COPY(rig->scripts[i], "train.py");
		rig->workloads[i] = (struct workload){ .name = "host", .cgroup = "/" };
	}
	options.profiler = rig->profiler = profiler_new(NULL, NULL, NULL, NULL);
	options.asker = (struct asker){ ask, find_workload, name_user, read_demand, rig };
	options.has_ended = has_ended;
	options.listener = listen_in;
	ck_assert_int_eq(analysis_new(&options, &rig->analysis), 0);
	analysis_rig_reload(rig, config);
	return rig;
}

void analysis_rig_sample(struct analysis_rig *rig, unsigned process, enum rig_work activity,
			 int count)
{
	struct vector_registers registers = { .vector_count = 32,
					      .vector_bytes = 64,
					      .mask_count = 8,
					      .has_control = true,
					      .control = activity == FLUSHES_TO_ZERO ? 0x9fc0
										     : 0x1f80 };
	struct capture capture = {
		.task = rig->tasks[process],
		.cpu = process % 512,
		.time_ns = rig->now.monotonic_ns,
		.weight_ns = PERIOD_NS,
		.isa = ISA_X86_64,
		.location = { .mapping = MAPPING_ANONYMOUS,
			      .address = CODE_START + rig->code_offset },
		.code = { .before = CAPTURE_CODE_BEFORE, .after = CAPTURE_CODE_AFTER },
		.registers = &registers,
	};
	uint32_t lane = activity == MULTIPLIES_NANS ? 0xffc00000 : 0x3f800000;

	if (activity == SPINS || activity == POLLS_IN_MPI) {
		capture.location =
			(struct code_location){ .mapping = MAPPING_FILE,
						.address = activity * UINT64_C(0x1000000) };
		TEXT_COPY(capture.location.name,
			  activity == SPINS ? "libopenblas.so.0" : "libmpi.so.40");
	}
	for (size_t i = 0; i < CAPTURE_VECTOR_BYTES; i += sizeof(lane))
		memcpy(&registers.vectors[0][i], &lane, sizeof(lane));
	for (size_t i = 0; i < sizeof(capture.code.bytes); i++)
		capture.code.bytes[i] = instructions[activity][i % CODE_BYTES];
	for (int i = 0; i < count; i++)
		analysis_take(rig->analysis, &capture, &(struct pursuit){ 0 });
}

static const struct snapshot *pass_time(struct analysis_rig *rig, uint64_t ns)
{
	rig->now.monotonic_ns += ns;
	rig->now.wall_ns += ns;
	do {
		answer_all(rig);
		analysis_judge(rig->analysis, rig->now);
	} while (analysis_open_questions(rig->analysis) > 0);
	ck_assert_int_eq(analysis_report(rig->analysis, &rig->snapshot), 0);
	return &rig->snapshot;
}

const struct snapshot *analysis_rig_run(struct analysis_rig *rig, unsigned process,
					enum rig_work activity, unsigned seconds)
{
	for (uint64_t ns = 0; ns < seconds * NS_PER_S; ns += PERIOD_NS) {
		analysis_rig_sample(rig, process, activity, 1);
		pass_time(rig, PERIOD_NS);
	}
	return &rig->snapshot;
}

const struct snapshot *analysis_rig_wait(struct analysis_rig *rig, unsigned seconds)
{
	while (seconds-- > 0)
		pass_time(rig, NS_PER_S);
	return &rig->snapshot;
}

const struct snapshot *analysis_rig_finish(struct analysis_rig *rig)
{
	analysis_end_all(rig->analysis);
	return pass_time(rig, 0);
}

void analysis_rig_free(struct analysis_rig *rig)
{
	analysis_free(rig->analysis);
	profiler_free(rig->profiler);
	settings_free(rig->settings);
	free(rig);
}
