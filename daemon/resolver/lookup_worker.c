#include "daemon/resolver/lookup_worker.h"

#include "daemon/resolver/process_files.h"
#include "daemon/resolver/script.h"
#include "daemon/symbolizer/symbolizer.h"

#include <vecmond/text.h>

#include <fcntl.h>
#include <string.h>

#define COMMAND_LINE_MAX (128 << 10)
#define DEBUG_FOLDER "/usr/lib/debug"
#define FAST_MATH_FILES_MAX 2048

/* Shared anonymous memory has a file of the kernel's behind it. */
static bool is_anonymous(const char *path)
{
	const char *name = text_base_name(path);

	return strcmp(name, "zero") == 0 || strcmp(name, "anon_hugepage") == 0 ||
	       text_after(name, "SYSV") || text_after(name, "memfd:");
}

void answer_init(struct answer *answer, const struct question *question)
{
	*answer = (struct answer){ .question = *question };
	if (question->type == QUESTION_SITES)
		answer->site_count = MIN(question->site_count, QUESTION_SITES_MAX);

	for (unsigned i = 0; i < answer->site_count; i++) {
		const struct code_location *location = &question->sites[i];
		struct site_names *site = &answer->sites[i];

		site->has_offset =
			location->mapping == MAPPING_FILE && !is_anonymous(location->name);
		site->offset = site->has_offset ? location->offset : 0;
		TEXT_COPY(site->object, site->has_offset		       ? location->name
					: location->mapping == MAPPING_UNKNOWN ? "[unknown]"
									       : "[anon]");
	}
}

static void identify_script(int process, const char *executable, struct answer *answer)
{
	CLEANUP(closep) int fd = openat(process, "cmdline", O_RDONLY | O_CLOEXEC);
	CLEANUP(freep) char *words = malloc(COMMAND_LINE_MAX + 1);
	ssize_t size = fd >= 0 && words ? read(fd, words, COMMAND_LINE_MAX) : 0;
	char directory[PATH_MAX];
	struct invocation invocation = { executable, directory, "", 0 };

	process_read_link(process, "cwd", directory);
	if (size > 0) {
		words[size] = '\0';
		invocation.words = words;
		invocation.size = (size_t)size;
	}
	answer->script_unknown = script_hash(&invocation, &answer->script_hash) < 0;
	answer->arguments_hash = arguments_hash(&invocation);
	if (size > 0)
		explicit_bzero(words, (size_t)size);
}

/* A workload can point a debug link at a file that only the collector may read, such as a key. */
static bool starts_as_elf(int fd)
{
	char magic[SELFMAG];

	return pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

/* Tries one place where the debug file of the file at fd may be. */
static void try_debug_file(struct lookup_worker *inquiry, const struct symbolizer_request *request,
			   int fd, int opened, struct symbolizer_reply *reply)
{
	CLEANUP(closep) int debug_fd = opened;

	if (debug_fd >= 0 && !reply->symbol[0] && starts_as_elf(debug_fd))
		symbolizer_ask(&inquiry->symbolizer, request, fd, debug_fd, reply);
}

/* Looks where GDB does. A container seldom has debug files, so the host's are tried too. */
static void search_debug_files(struct lookup_worker *inquiry, int process, const char *path, int fd,
			       const struct symbolizer_request *request,
			       struct symbolizer_reply *reply)
{
	static const char *const link_places[][2] = { { "", "" },
						      { "", ".debug/" },
						      { DEBUG_FOLDER, "" } };
	const struct elf_identity identity = reply->identity;
	char debug[PATH_MAX];

	if (strlen(identity.build_id) > 2) {
		snprintf(debug, sizeof(debug), DEBUG_FOLDER "/.build-id/%.2s/%s.debug",
			 identity.build_id, identity.build_id + 2);
		try_debug_file(inquiry, request, fd, process_open_path(process, debug), reply);
		try_debug_file(inquiry, request, fd, host_open_path(debug), reply);
	}
	for (size_t i = 0; identity.debug_link[0] && i < ARRAY_LEN(link_places); i++) {
		snprintf(debug, sizeof(debug), "%s%.*s%s%s", link_places[i][0],
			 (int)(text_base_name(path) - path), path, link_places[i][1],
			 identity.debug_link);
		try_debug_file(inquiry, request, fd,
			       process < 0 ? host_open_path(debug)
					   : process_open_path(process, debug),
			       reply);
	}
}

static void name_symbol(struct lookup_worker *inquiry, int process, const char *path, int fd,
			struct site_names *site)
{
	const struct symbolizer_request request = { TASK_NAME_OFFSET, site->offset };
	struct symbolizer_reply reply;

	if (symbolizer_ask(&inquiry->symbolizer, &request, fd, -1, &reply) < 0)
		return;
	if (!reply.symbol[0])
		search_debug_files(inquiry, process, path, fd, &request, &reply);
	TEXT_COPY(site->build_id, reply.identity.build_id);
	TEXT_COPY(site->symbol, reply.symbol);
}

static void name_file_site(struct lookup_worker *inquiry, int process,
			   const struct mapping *mapping, struct answer *answer, unsigned index)
{
	const struct code_location *location = &answer->question.sites[index];
	CLEANUP(closep) int fd = process_open_mapped(process, mapping);

	TEXT_COPY(answer->sites[index].object, mapping->path);
	if (location->mapping == MAPPING_FILE)
		known_files_remember(inquiry->known, location, mapping, fd);
	if (fd >= 0 && answer->question.symbols)
		name_symbol(inquiry, process, mapping->path, fd, &answer->sites[index]);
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

static void name_site(struct lookup_worker *inquiry, int process, const struct mapping *mapping,
		      struct answer *answer, unsigned index)
{
	const struct code_location *location = &answer->question.sites[index];
	struct site_names *site = &answer->sites[index];

	if (mapping->inode == 0 || is_anonymous(mapping->path)) {
		TEXT_COPY(site->object, strcmp(mapping->path, "[vdso]") == 0 ? "[vdso]" : "[anon]");
		return;
	}
	if (location->mapping == MAPPING_UNKNOWN) {
		site->has_offset = true;
		site->offset = location->address - mapping->start + mapping->offset;
	}
	name_file_site(inquiry, process, mapping, answer, index);
}

static void name_sites(struct lookup_worker *inquiry, int process, struct answer *answer)
{
	CLEANUP(memory_map_close) struct memory_map map = memory_map_open(process, "maps");
	const struct code_location *locations = answer->question.sites;
	unsigned left = (1U << answer->site_count) - 1;
	struct mapping mapping;
	struct known_file file;

	while (left && memory_map_next(&map, &mapping))
		for (unsigned i = 0; i < answer->site_count; i++)
			if ((left & 1U << i) && holds(&mapping, &locations[i])) {
				name_site(inquiry, process, &mapping, answer, i);
				left &= ~(1U << i);
			}

	for (unsigned i = 0; i < answer->site_count; i++)
		if ((left & 1U << i) && answer->sites[i].has_offset &&
		    known_files_recall(inquiry->known, &locations[i], &file)) {
			mapping = (struct mapping){ .device = file.stat_device,
						    .inode = file.inode,
						    .path = file.path };
			name_file_site(inquiry, process, &mapping, answer, i);
		}
}

static void identify_executable(struct lookup_worker *inquiry, int process, struct answer *answer)
{
	const struct symbolizer_request request = { .task = TASK_IDENTIFY };
	CLEANUP(closep) int fd = process_open_executable(process);
	struct symbolizer_reply reply;

	if (fd >= 0 && symbolizer_ask(&inquiry->symbolizer, &request, fd, -1, &reply) == 0)
		TEXT_COPY(answer->build_id, reply.identity.build_id);
}

static bool has_fast_math(struct lookup_worker *inquiry, int process, const struct mapping *mapping,
			  struct site_names *ret)
{
	const struct symbolizer_request request = { .task = TASK_FIND_FAST_MATH };
	CLEANUP(closep) int fd = process_open_mapped(process, mapping);
	struct symbolizer_reply reply;

	if (fd < 0 || symbolizer_ask(&inquiry->symbolizer, &request, fd, -1, &reply) < 0 ||
	    !reply.has_fast_math)
		return false;
	*ret = (struct site_names){ .has_offset = true, .offset = reply.fast_math_offset };
	TEXT_COPY(ret->object, mapping->path);
	TEXT_COPY(ret->build_id, reply.identity.build_id);
	TEXT_COPY(ret->symbol, reply.symbol);
	return true;
}

static void find_fast_math(struct lookup_worker *inquiry, int process, const char *executable,
			   struct answer *answer)
{
	CLEANUP(memory_map_close) struct memory_map map = memory_map_open(process, "maps");
	struct site_names site, in_executable = { 0 };
	struct mapping mapping;
	uint64_t last_inode = 0;

	for (size_t files = 0; files < FAST_MATH_FILES_MAX &&
			       answer->site_count < QUESTION_SITES_MAX &&
			       memory_map_next(&map, &mapping);) {
		if (!mapping.executable || mapping.inode == 0 || mapping.inode == last_inode ||
		    is_anonymous(mapping.path))
			continue;
		last_inode = mapping.inode;
		files++;
		if (!has_fast_math(inquiry, process, &mapping, &site))
			continue;
		if (strcmp(mapping.path, executable) == 0)
			in_executable = site;
		else
			answer->sites[answer->site_count++] = site;
	}
	if (in_executable.has_offset && answer->site_count < QUESTION_SITES_MAX)
		answer->sites[answer->site_count++] = in_executable;
}

void lookup_worker_answer(struct lookup_worker *inquiry, struct answer *answer)
{
	/* If the process has ended, each use of this fails and leaves its part of the
	 * answer out. */
	CLEANUP(closep) int process = process_open(&answer->question.task);
	char executable[PATH_MAX];

	symbolizer_reap(&inquiry->symbolizer);
	process_read_link(process, "exe", executable);
	TEXT_COPY(answer->executable, executable);

	switch (answer->question.type) {
	case QUESTION_PROGRAM:
		identify_script(process, executable, answer);
		break;
	case QUESTION_SITES:
		name_sites(inquiry, process, answer);
		if (answer->question.symbols)
			identify_executable(inquiry, process, answer);
		break;
	case QUESTION_FAST_MATH:
		find_fast_math(inquiry, process, executable, answer);
		break;
	}
}
