#include "daemon/resolver/lookup_worker.h"

#include "daemon/resolver/perf_map.h"
#include "daemon/resolver/process_files.h"
#include "daemon/resolver/script.h"

#include <vecmond/text.h>

#include <fcntl.h>
#include <string.h>

#define COMMAND_LINE_MAX (128 << 10)
#define FAST_MATH_FILES_MAX 2048

#define MASK_FOREACH(i, mask)                                                                      \
	for (unsigned i = 0; (mask) >> (i); (i)++)                                                 \
		if ((mask) >> (i) & 1)

void answer_init(struct answer *answer, const struct question *question)
{
	*answer = (struct answer){ .question = *question };
	if (question->type == QUESTION_SITES)
		answer->site_count = MIN(question->site_count, QUESTION_SITES_MAX);

	for (unsigned i = 0; i < answer->site_count; i++) {
		const struct code_location *location = &question->sites[i];
		struct site_names *site = &answer->sites[i];

		site->has_offset =
			location->mapping == MAPPING_FILE && !is_anonymous_file(location->name);
		site->offset = site->has_offset ? location->offset : 0;
		TEXT_COPY(site->object, site->has_offset		       ? location->name
					: location->mapping == MAPPING_UNKNOWN ? "[unknown]"
									       : "[anon]");
	}
}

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

static void take_names(struct site_names *site, const struct named_offset *named)
{
	TEXT_COPY(site->build_id, named->build_id);
	TEXT_COPY(site->symbol, named->name.symbol);
	TEXT_COPY(site->function, own_place(named)->function);
	TEXT_COPY(site->file, own_place(named)->file);
	site->line = own_place(named)->line;
	site->function_start = named->name.start;
	site->function_end = named->name.end;
}

/* Names the sites that are in one mapped file, which are given as bits. */
static void name_file_sites(struct lookup_worker *worker, int process,
			    const struct mapping *mapping, struct answer *answer, unsigned sites)
{
	CLEANUP(closep) int fd = process_open_mapped(process, mapping);
	const struct code_file file = { process, mapping->path, fd,
					process_file_is_installed(process, mapping->path) };
	const struct named_offset *names[QUESTION_SITES_MAX];
	uint64_t offsets[QUESTION_SITES_MAX];
	size_t count = 0;

	MASK_FOREACH(i, sites) {
		const struct code_location *location = &answer->question.sites[i];
		struct site_names *site = &answer->sites[i];

		if (location->mapping == MAPPING_FILE)
			known_files_remember(worker->known, location, mapping, fd);
		site->offset = location->mapping == MAPPING_FILE
				       ? location->offset
				       : location->address - mapping->start + mapping->offset;
		site->has_offset = true;
		TEXT_COPY(site->object, mapping->path);
		offsets[count++] = site->offset;
	}
	if (fd < 0 || !answer->question.symbols ||
	    symbolizer_name(&worker->symbolizer, &file, offsets, count, names) < 0)
		return;
	count = 0;
	MASK_FOREACH(i, sites)
		take_names(&answer->sites[i], names[count++]);
}

/* The map is newer than the capture, so by now the address may be in something else. */
static bool holds(const struct mapping *mapping, const struct code_location *location)
{
	if (!mapping->executable || location->address < mapping->start ||
	    location->address >= mapping->end)
		return false;
	return location->mapping == MAPPING_UNKNOWN ||
	       mapping->inode == (location->mapping == MAPPING_FILE ? location->inode : 0);
}

static void name_anonymous_site(const struct mapping *mapping, struct site_names *site)
{
	*site = (struct site_names){ 0 };
	TEXT_COPY(site->object, strcmp(mapping->path, "[vdso]") == 0 ? "[vdso]" : "[anon]");
}

static void name_jit_sites(int process, struct answer *answer, unsigned sites)
{
	CLEANUP(closep) int fd = perf_map_open(process);
	struct jit_name names[QUESTION_SITES_MAX] = { 0 };

	if (fd < 0)
		return;
	MASK_FOREACH(i, sites)
		names[i].address = answer->question.sites[i].address;
	perf_map_name(fd, names, answer->site_count);
	MASK_FOREACH(i, sites)
		TEXT_COPY(answer->sites[i].function, names[i].name);
}

static void name_sites(struct lookup_worker *worker, int process, struct answer *answer)
{
	CLEANUP(memory_map_close) struct memory_map map = memory_map_open(process, "maps");
	const struct code_location *locations = answer->question.sites;
	unsigned left = (1U << answer->site_count) - 1, anonymous = 0;
	struct mapping mapping;
	struct known_file file;

	while (left && memory_map_next(&map, &mapping)) {
		unsigned here = 0;

		MASK_FOREACH(i, left)
			here |= (unsigned)holds(&mapping, &locations[i]) << i;
		left &= ~here;
		if (here && mapping_has_file(&mapping)) {
			name_file_sites(worker, process, &mapping, answer, here);
		} else {
			anonymous |= here;
			MASK_FOREACH(i, here)
				name_anonymous_site(&mapping, &answer->sites[i]);
		}
	}
	if (anonymous && answer->question.symbols)
		name_jit_sites(process, answer, anonymous);

	MASK_FOREACH(i, left)
		if (locations[i].mapping == MAPPING_FILE &&
		    known_files_recall(worker->known, &locations[i], &file)) {
			mapping = (struct mapping){ .device = file.stat_device,
						    .inode = file.inode,
						    .path = file.path };
			name_file_sites(worker, process, &mapping, answer, 1U << i);
		}
}

static void identify_executable(struct lookup_worker *worker, int process, struct answer *answer)
{
	const struct symbolizer_request request = { .task = TASK_NAME_OFFSETS };
	CLEANUP(closep) int fd = process_open_executable(process);
	struct symbolizer_reply reply;

	if (fd >= 0 && symbolizer_ask(&worker->symbolizer, &request, fd, -1, &reply) == 0)
		TEXT_COPY(answer->build_id, reply.identity.build_id);
}

static bool has_fast_math(struct lookup_worker *worker, int process, const struct mapping *mapping,
			  struct site_names *ret)
{
	const struct symbolizer_request request = { .task = TASK_FIND_FAST_MATH };
	CLEANUP(closep) int fd = process_open_mapped(process, mapping);
	const struct code_file file = { process, mapping->path, fd,
					process_file_is_installed(process, mapping->path) };
	const struct named_offset *named;
	struct symbolizer_reply reply;

	if (fd < 0 || symbolizer_ask(&worker->symbolizer, &request, fd, -1, &reply) < 0 ||
	    !reply.fast_math_offset)
		return false;
	*ret = (struct site_names){ .has_offset = true, .offset = reply.fast_math_offset };
	TEXT_COPY(ret->object, mapping->path);
	if (symbolizer_name(&worker->symbolizer, &file, &ret->offset, 1, &named) == 0)
		take_names(ret, named);
	return true;
}

static void find_fast_math(struct lookup_worker *worker, int process, const char *executable,
			   struct answer *answer)
{
	CLEANUP(memory_map_close) struct memory_map map = memory_map_open(process, "maps");
	struct site_names site, in_executable = { 0 };
	struct mapping mapping;
	uint64_t last_inode = 0;

	for (size_t files = 0; files < FAST_MATH_FILES_MAX &&
			       answer->site_count < QUESTION_SITES_MAX &&
			       memory_map_next(&map, &mapping);) {
		if (!mapping.executable || !mapping_has_file(&mapping) ||
		    mapping.inode == last_inode)
			continue;
		last_inode = mapping.inode;
		files++;
		if (!has_fast_math(worker, process, &mapping, &site))
			continue;
		if (strcmp(mapping.path, executable) == 0)
			in_executable = site;
		else
			answer->sites[answer->site_count++] = site;
	}
	if (in_executable.has_offset && answer->site_count < QUESTION_SITES_MAX)
		answer->sites[answer->site_count++] = in_executable;
}

void lookup_worker_answer(struct lookup_worker *worker, struct answer *answer)
{
	/* If the process has ended, each use of this fails and leaves its part of the
	 * answer out. */
	CLEANUP(closep) int process = process_open(&answer->question.task);
	struct task_status status;
	char executable[PATH_MAX];

	answer->ended = process < 0;
	if (process_read_status(process, &status) == 0 && !status.ended)
		answer->image_id = status.exec_id;
	worker->symbolizer.failed = false;
	symbolizer_tidy(&worker->symbolizer);
	process_read_link(process, "exe", executable);
	TEXT_COPY(answer->executable, executable);

	switch (answer->question.type) {
	case QUESTION_PROGRAM:
		identify_script(process, executable, answer);
		break;
	case QUESTION_SITES:
		name_sites(worker, process, answer);
		if (answer->question.symbols)
			identify_executable(worker, process, answer);
		break;
	case QUESTION_FAST_MATH:
		find_fast_math(worker, process, executable, answer);
		break;
	}
	answer->incomplete = worker->symbolizer.failed;
}
