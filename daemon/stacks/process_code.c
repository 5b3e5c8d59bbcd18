#include "daemon/stacks/process_code.h"

#include "daemon/resolver/process_files.h"

#include <vecmond/authorship.h>
#include <vecmond/text.h>

#include <search.h>

#define RULES_MAX 8192

struct cached_rule {
	struct rule_key {
		uint64_t file[3];
		uint64_t offset;
	} key;
	struct unwind_rule rule;
};

static bool holds(void *context, uint64_t address)
{
	struct process_code *code = context;
	bool found = address_space_find(code->space, address);

	code->missed |= !found;
	return found;
}

/* From the file where there is one, which outlasts the process. */
static size_t read_code(void *context, uint64_t address, void *target, size_t size)
{
	struct address_space *space = ((struct process_code *)context)->space;
	struct region *region = address_space_find(space, address);

	if (!region)
		return 0;
	size = MIN(size, region->mapping.end - address);

	int fd = region_open(space, region).fd;
	ssize_t n = fd >= 0 ? pread(fd, target, size, (off_t)region_offset(region, address))
			    : pread(space->memory, target, size, (off_t)address);
	return (size_t)MAX(n, 0);
}

static int compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct rule_key));
}

void rule_cache_clear(struct rule_cache *rules)
{
	tdestroy(MOVE(rules->tree), free);
	rules->count = 0;
}

static const struct cached_rule *fetch_rule(struct process_code *code, int fd,
					    const struct rule_key *key)
{
	const struct symbolizer_request request = { TASK_FIND_RULES, 1, { key->offset } };
	CLEANUP(freep) struct cached_rule *cached = malloc(sizeof(*cached));
	struct symbolizer_reply reply;

	if (!cached || code->symbolizer->failed ||
	    symbolizer_ask(code->symbolizer, &request, fd, -1, &reply) < 0)
		return NULL;
	if (code->rules->count == RULES_MAX)
		rule_cache_clear(code->rules);
	*cached = (struct cached_rule){ *key, reply.rules[0] };
	if (!tsearch(cached, &code->rules->tree, compare_keys))
		return NULL;
	code->rules->count++;
	return MOVE(cached);
}

static const struct unwind_rule *rule_at(void *context, uint64_t address)
{
	struct process_code *code = context;
	struct region *region = address_space_find(code->space, address);

	if (!region || region_open(code->space, region).fd < 0)
		return NULL;

	struct rule_key key = { .offset = region_offset(region, address) };
	memcpy(key.file, region->file, sizeof(key.file));

	const struct cached_rule *const *node = tfind(&key, &code->rules->tree, compare_keys);
	const struct cached_rule *cached = node ? *node : fetch_rule(code, region->fd, &key);
	return cached && cached->rule.found ? &cached->rule : NULL;
}

struct code_source process_code_source(struct process_code *code)
{
	return (struct code_source){ holds, read_code, rule_at, code };
}

static void look_for_python(struct process_code *code, struct region *region)
{
	const struct symbolizer_request request = { .task = TASK_FIND_PYTHON };
	const struct memory_reader memory = address_space_reader(code->space);
	uint64_t origin = region->mapping.start - region->mapping.offset;
	int fd = region_open(code->space, region).fd;
	struct symbolizer_reply reply;

	if (fd >= 0 && symbolizer_ask(code->symbolizer, &request, fd, -1, &reply) == 0 &&
	    reply.python.runtime)
		cpython_identify(&memory, origin + reply.python.runtime,
				 reply.python.version ? origin + reply.python.version : 0,
				 text_base_name(region->mapping.path), &code->space->python);
}

void process_code_find_python(struct process_code *code)
{
	struct address_space *space = code->space;
	char executable[PATH_MAX];

	process_read_link(space->process, "exe", executable);
	for (size_t i = 0; i < space->region_count && !space->python.minor; i++)
		if (path_is_interpreter(space->regions[i].mapping.path) ||
		    strcmp(space->regions[i].mapping.path, executable) == 0)
			look_for_python(code, &space->regions[i]);
}
