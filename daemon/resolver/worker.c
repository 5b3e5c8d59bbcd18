#include "daemon/resolver/worker.h"

#include "daemon/resolver/process_files.h"
#include "daemon/resolver/script.h"

#include <vecmond/text.h>

#include <fcntl.h>
#include <malloc.h>

#define COMMAND_LINE_MAX (128 << 10)

static bool is_file(const struct invocation *invocation, const char *path)
{
	char whole[2 * PATH_MAX];

	snprintf(whole, sizeof(whole), "%s/%s", path[0] == '/' ? "" : invocation->directory, path);
	CLEANUP(closep) int fd = process_open_path(invocation->process, whole);
	return fd >= 0;
}

static void identify_script(int process, const char *executable, struct answer *answer)
{
	CLEANUP(closep) int fd = openat(process, "cmdline", O_RDONLY | O_CLOEXEC);
	CLEANUP(freep) char *words = malloc(COMMAND_LINE_MAX + 1);
	ssize_t size = fd >= 0 && words ? read(fd, words, COMMAND_LINE_MAX) : 0;
	char directory[PATH_MAX];
	struct invocation invocation = { executable, directory, "", 0, is_file, process };

	process_read_link(process, "cwd", directory);
	if (size > 0) {
		words[size] = '\0';
		invocation.words = words;
		invocation.size = (size_t)size;
	}
	answer->script_unknown = script_hash(&invocation, &answer->script_hash) < 0;
	TEXT_COPY(answer->script, script_name(&invocation));
	answer->arguments_hash = arguments_hash(&invocation);
	if (size > 0)
		explicit_bzero(words, (size_t)size);
}

static void identify_executable(struct worker *worker, int process, struct answer *answer)
{
	const struct symbolizer_request request = { .task = TASK_NAME_OFFSETS };
	CLEANUP(closep) int fd = process_open_executable(process);
	struct symbolizer_reply reply;

	if (fd >= 0 && symbolizer_ask(&worker->symbolizer, &request, fd, -1, &reply) == 0)
		TEXT_COPY(answer->build_id, reply.identity.build_id);
}

/* If the process has ended, each step fails and leaves its part of the answer out. */
static void describe_process(struct worker *worker, struct answer *answer,
			     char executable[static PATH_MAX])
{
	CLEANUP(closep) int process = process_open(&answer->question.task);
	struct task_status status;

	answer->ended = process < 0;
	if (process_read_status(process, &status) == 0 && !status.ended)
		answer->image_id = status.exec_id;
	process_read_link(process, "exe", executable);
	TEXT_COPY(answer->executable, executable);
	if (answer->question.type == QUESTION_PROGRAM)
		identify_script(process, executable, answer);
	else if (answer->question.symbols)
		identify_executable(worker, process, answer);
}

static struct named_stack *take_sites(struct answer *answer, struct named_stack *sites)
{
	answer->site_count = sites ? sites->count : 0;
	for (unsigned i = 0; i < answer->site_count; i++)
		answer->sites[i] = sites->frames[i];
	answer->incomplete |= !sites;
	return sites;
}

static struct named_stack *answer_about_code(struct worker *worker, struct process_code *code,
					     const char *executable, struct answer *answer)
{
	const struct question *question = &answer->question;
	struct named_stack *stack;

	switch (question->type) {
	case QUESTION_SITES:
		code->sampled_ns = code->space->used_ns;
		return take_sites(answer, name_sites(worker, code, question));
	case QUESTION_FAST_MATH:
		return take_sites(answer, find_fast_math(worker, code, executable));
	case QUESTION_STACK:
		code->sampled_ns = MIN(question->capture->time_ns, code->space->used_ns);
		stack = name_stack(worker, code, question);
		answer->stack = stack;
		return stack;
	default:
		address_space_reread(code->space);
		process_code_find_interpreter(code);
		answer->layout = code->space->interpreter.layout;
		return NULL;
	}
}

static struct named_stack *attempt(struct worker *worker, struct answer *answer)
{
	const struct question *question = &answer->question;
	char executable[PATH_MAX];

	symbolizer_tidy(&worker->symbolizer);
	executable[0] = '\0';
	answer->incomplete = false;
	if (question->type != QUESTION_STACK && question->type != QUESTION_LAYOUT)
		describe_process(worker, answer, executable);
	if (question->type == QUESTION_PROGRAM ||
	    (question->type == QUESTION_SITES && question->site_count == 0))
		return NULL;

	struct process_code code = { .space = address_space_enter(&worker->spaces, &question->task),
				     .symbolizer = &worker->symbolizer };
	if (!code.space) {
		answer->incomplete = true;
		return answer_without_worker(answer);
	}

	struct named_stack *frames = answer_about_code(worker, &code, executable, answer);
	address_space_leave(&worker->spaces, code.space);
	return frames;
}

struct named_stack *worker_answer(struct worker *worker, struct answer *answer)
{
	struct named_stack *frames = attempt(worker, answer);

	/* The symbolizer may have crashed, or have left for want of work just as it was asked. */
	if (worker->symbolizer.failed) {
		free(frames);
		frames = attempt(worker, answer);
	}
	answer->incomplete |= worker->symbolizer.failed;
	return frames;
}

struct named_stack *answer_without_worker(struct answer *answer)
{
	const struct question *question = &answer->question;
	struct named_stack sites = { .count = MIN(question->site_count, QUESTION_SITES_MAX) };
	char objects[QUESTION_SITES_MAX][PATH_SIZE];

	if (question->type == QUESTION_STACK)
		answer->stack = NULL;
	if (question->type != QUESTION_SITES)
		return NULL;
	for (unsigned i = 0; i < sites.count; i++)
		sites.frames[i] = frame_at_location(&question->sites[i], objects[i]);
	return take_sites(answer, named_stack_copy(&sites));
}

void worker_close_files(void *worker)
{
	address_spaces_close_files(&((struct worker *)worker)->spaces);
}

void worker_done(void *worker)
{
	symbolizer_done(&((struct worker *)worker)->symbolizer);
	address_spaces_done(&((struct worker *)worker)->spaces);
	malloc_trim(0);
}
