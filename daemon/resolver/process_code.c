#include "daemon/resolver/process_code.h"

#include "daemon/resolver/process_files.h"

#include <vecmond/hash.h>
#include <vecmond/runtimes.h>
#include <vecmond/text.h>

#include <sys/mman.h>

/* A file or a JIT image, and where its code is in the process. */
struct loaded_code {
	struct code_file file; /* An image has no descriptor until the symbolizer needs one. */
	uint64_t start;
	uint64_t end;
	uint64_t origin; /* An address less this is an offset. An image's offsets are addresses. */
	struct jit_entry entry;
};

/* Gives the addresses of variables of the region's file. Returns whether it has the first. */
static bool find_variables(struct process_code *code, struct region *region,
			   const struct symbolizer_request *request, uint64_t ret[])
{
	int fd = region_open(code->space, region)->fd;
	struct symbolizer_reply reply;

	if (fd < 0 || symbolizer_ask(code->symbolizer, request, fd, -1, &reply) < 0)
		return false;
	for (size_t i = 0; i < request->count; i++)
		ret[i] = reply.variables[i] ? reply.variables[i] - region_offset(region, 0) : 0;
	return ret[0] != 0;
}

static void try_reader(struct process_code *code, struct region *region,
		       const struct frame_reader *reader)
{
	struct symbolizer_request request = { .task = TASK_FIND_VARIABLES };
	const struct memory_reader memory = address_space_reader(code->space);
	uint64_t addresses[READER_SYMBOLS_MAX] = { 0 };

	for (; request.count < READER_SYMBOLS_MAX && reader->symbols[request.count];
	     request.count++)
		TEXT_COPY(request.variables[request.count].name, reader->symbols[request.count]);
	if (!find_variables(code, region, &request, addresses))
		return;
	code->space->interpreter = (struct interpreter){ .reader = reader };
	reader->attach(&code->space->interpreter, &memory, addresses,
		       text_base_name(region->mapping.path));
}

/* Hands each file of the map to a search that has not seen it yet. A search is made again for a
 * file that the symbolizer has failed on. */
static void search_files(struct process_code *code, enum file_search which,
			 void (*search)(struct process_code *, struct region *, bool is_executable))
{
	struct address_space *space = code->space;
	char executable[PATH_MAX];

	if (space->searched[which])
		return;
	process_read_link(space->process, "exe", executable);
	for (size_t i = 0; i < space->region_count; i++) {
		struct region *region = &space->regions[i];

		if (!region->has_file || region->searched[which])
			continue;
		search(code, region, strcmp(region->mapping.path, executable) == 0);
		region->searched[which] = !code->symbolizer->failed;
	}
	space->searched[which] = !code->symbolizer->failed;
}

/* A program of any name can have an interpreter linked into it. */
static void search_for_interpreter(struct process_code *code, struct region *region,
				   bool is_executable)
{
	const struct runtime *runtime = interpreter_of(text_base_name(region->mapping.path));

	for (const struct frame_reader *const *reader = frame_readers; *reader; reader++)
		if (!code->space->interpreter.version &&
		    (is_executable || is_read_by(runtime, *reader)))
			try_reader(code, region, *reader);
}

void process_code_find_interpreter(struct process_code *code)
{
	if (!code->space->interpreter.version)
		search_files(code, SEARCH_INTERPRETER, search_for_interpreter);
}

static void search_for_jit(struct process_code *code, struct region *region, bool is_executable)
{
	const struct symbolizer_request request = { TASK_FIND_VARIABLES, 1,
						    .variables = { { JIT_DESCRIPTOR_SYMBOL,
								     JIT_DESCRIPTOR_BYTES } } };
	struct address_space *space = code->space;
	const char *name = text_base_name(region->mapping.path);
	const struct runtime *compiler = NULL;
	unsigned list = space->jit.list_count;
	uint64_t descriptor;

	RUNTIME_FOREACH(runtime) {
		if (!compiler && patterns_match(&runtime->jit_lists, name))
			compiler = runtime;
		if (runtime->naming_hint && patterns_match(&runtime->objects, name))
			space->naming_hint = runtime->naming_hint;
	}
	if ((compiler || is_executable) && find_variables(code, region, &request, &descriptor))
		jit_index_add_list(&space->jit, descriptor);
	if (list < space->jit.list_count)
		space->compilers[list] = compiler;
	else if (compiler && compiler->scalar_advice)
		space->user_of_llvm = compiler;
}

/* Debian's numba has no list of its own: it uses the system's LLVM, which keeps one. */
static const struct runtime *compiler_of(const struct address_space *space, unsigned list)
{
	const struct runtime *keeper = space->compilers[list];
	bool is_llvm = keeper && patterns_match(&keeper->jit_lists, "libLLVM.so");

	return is_llvm && space->user_of_llvm ? space->user_of_llvm : keeper;
}

/* No file has the device UINT64_MAX. The checksum tells code that has replaced other code. */
static struct code_id id_of_image(const struct task_identity *task, const struct jit_entry *entry)
{
	uint64_t hash = hash_bytes(HASH_START, &task->start_ns, sizeof(task->start_ns));

	hash = hash_bytes(hash, &task->exec_id, sizeof(task->exec_id));
	hash = hash_bytes(hash, &entry->image.address, sizeof(entry->image.address));
	return (struct code_id){ { UINT64_MAX, hash,
				   (uint64_t)task->pid << 32 | entry->checksum } };
}

static bool find_image(struct process_code *code, uint64_t address, struct loaded_code *ret)
{
	struct address_space *space = code->space;
	const struct memory_reader memory = address_space_reader(space);

	search_files(code, SEARCH_JIT_LISTS, search_for_jit);
	if (code->jit_is_stale)
		return false;

	const struct jit_entry *entry =
		jit_index_find(&space->jit, &memory, address, code->sampled_ns, space->used_ns);
	if (entry)
		*ret = (struct loaded_code){
			.file = { id_of_image(&space->task, entry), -1, true, -1, .path = "",
				  .compiler = compiler_of(space, entry->list) },
			.start = entry->image.code_start,
			.end = entry->image.code_end,
			.entry = *entry,
		};
	return entry;
}

static bool find_code(struct process_code *code, struct region *region, uint64_t address,
		      struct loaded_code *ret)
{
	if (!region->has_file)
		return strcmp(region->object, OBJECT_ANONYMOUS) == 0 &&
		       find_image(code, address, ret);
	*ret = (struct loaded_code){ .file = *region_open(code->space, region),
				     .start = region->mapping.start,
				     .end = region->mapping.end,
				     .origin = region->mapping.start - region->mapping.offset };
	return ret->file.fd >= 0;
}

/* For an image, makes the copy that the symbolizer gets, and returns its descriptor to close. */
static int copy_if_image(struct process_code *code, struct loaded_code *loaded, uint64_t address)
{
	const struct memory_reader memory = address_space_reader(code->space);
	CLEANUP(closep) int fd = loaded->file.is_image ? memfd_create("image", MFD_CLOEXEC) : -1;
	uint32_t checksum;

	if (fd < 0 || !jit_image_copy(&memory, &loaded->entry.image, address, fd, &checksum) ||
	    checksum != loaded->entry.checksum)
		return -1;
	loaded->file.fd = fd;
	return MOVE_FD(fd);
}

static void learn_names(struct process_code *code, struct loaded_code *loaded,
			const uint64_t addresses[], size_t count)
{
	CLEANUP(closep) int copy = copy_if_image(code, loaded, addresses[0]);
	uint64_t offsets[REQUEST_OFFSETS_MAX];
	size_t unknown = 0;

	for (size_t i = 0; i < count && unknown < REQUEST_OFFSETS_MAX; i++)
		if (addresses[i] >= loaded->start && addresses[i] < loaded->end &&
		    !code_cache_find(&code->symbolizer->names, &loaded->file.id,
				     addresses[i] - loaded->origin))
			offsets[unknown++] = addresses[i] - loaded->origin;
	if (loaded->file.fd >= 0)
		symbolizer_learn_names(code->symbolizer, &loaded->file, offsets, unknown);
}

const struct code_names *process_code_names(struct process_code *code, struct region *region,
					    const uint64_t addresses[], size_t count)
{
	struct code_cache *cache = &code->symbolizer->names;
	struct loaded_code loaded;

	if (!find_code(code, region, addresses[0], &loaded))
		return NULL;
	if (!code_cache_find(cache, &loaded.file.id, addresses[0] - loaded.origin))
		learn_names(code, &loaded, addresses, count);
	return code_cache_find(cache, &loaded.file.id, addresses[0] - loaded.origin);
}

static const struct unwind_rule *rule_at(void *context, uint64_t address)
{
	struct process_code *code = context;
	struct code_cache *cache = &code->symbolizer->rules;
	struct region *region = address_space_find(code->space, address);
	struct loaded_code loaded;

	if (!region || !find_code(code, region, address, &loaded))
		return NULL;
	if (!code_cache_find(cache, &loaded.file.id, address - loaded.origin)) {
		CLEANUP(closep) int copy = copy_if_image(code, &loaded, address);

		if (loaded.file.fd >= 0)
			symbolizer_learn_rule(code->symbolizer, &loaded.file,
					      address - loaded.origin);
	}

	const struct code_rule *known =
		code_cache_find(cache, &loaded.file.id, address - loaded.origin);
	return known && known->rule.found ? &known->rule : NULL;
}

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
	const struct memory_reader memory = address_space_reader(space);
	struct region *region = address_space_find(space, address);

	if (!region)
		return 0;
	size = MIN(size, region->mapping.end - address);

	int fd = region_open(space, region)->fd;
	if (fd < 0)
		return memory.read(memory.context, address, target, size) ? size : 0;

	ssize_t n = pread(fd, target, size, (off_t)region_offset(region, address));
	return (size_t)MAX(n, 0);
}

struct code_source process_code_source(struct process_code *code)
{
	return (struct code_source){ holds, read_code, rule_at, code };
}
