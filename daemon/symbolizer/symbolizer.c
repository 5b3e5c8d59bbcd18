#include "daemon/symbolizer/symbolizer.h"

#include "daemon/os/child.h"
#include "daemon/os/log.h"
#include "daemon/os/message.h"
#include "daemon/os/privileges.h"
#include "daemon/os/syscall_filter.h"
#include "daemon/symbolizer/demangle.h"
#include "daemon/symbolizer/jit_link.h"
#include "daemon/symbolizer/jit_names.h"
#include "daemon/symbolizer/source_lines.h"
#include "daemon/symbolizer/unwind_rules.h"

#include <vecmond/file.h>
#include <vecmond/text.h>

#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define IDLE_SECONDS 10
#define MEMORY_BYTES (256 << 20)
#define OPEN_FILES 16

/* The last is for AddressSanitizer. */
static const char *const allowed_calls[] = {
	"alarm",   "fcntl",   "fstat",	 "newfstatat", "poll",	      "ppoll",
	"pread64", "recvmsg", "sendmsg", "setitimer",  "sigaltstack", NULL,
};

/* Kept between requests, since debug information can take a long time to unpack. */
struct open_file {
	struct stat status;
	uint64_t used_ns;
	struct parsed_file parsed;
};

void parsed_file_close(struct parsed_file *file)
{
	dw.end(file->dwarf);
	dw.cfi_end(file->cfi);
	elf_end(file->elf);
	free(file->index);
	*file = (struct parsed_file){ 0 };
}

static void name_function(Dwarf *dwarf, uint64_t offset, const struct elf_function *function,
			  struct code_name *name)
{
	const char *symbol = function->name ?: "";

	name->start = offset - (function->address - function->start);
	name->end = offset + (function->end - function->address);
	/* A static table can give a name with its version, as in exp@@GLIBC_2.29. */
	memcpy(name->symbol, symbol, MIN(strcspn(symbol, "@"), sizeof(name->symbol) - 1));
	source_lines_find(dwarf, function->address, name);

	struct source_place *own = &name->places[name->place_count - 1];
	demangle(symbol, own->file, own->function, sizeof(own->function));
}

/* A JIT compiler's symbols are its own affair, and can hold addresses, so they are left out. */
static void name_jit_function(const char *symbol, struct code_name *name)
{
	struct source_place *own = &name->places[name->place_count - 1];

	jit_demangle(symbol, own->function, sizeof(own->function));
	memset(name->symbol, 0, sizeof(name->symbol));
	/* Only a symbol gives bounds here: an image has no segments that would limit a stretch. */
	if (!symbol[0])
		name->start = name->end = 0;
	/* Julia describes the body of a macro such as @simd as an inlined function. */
	for (struct source_place *place = own; place-- > name->places;)
		if (strcmp(place->function, "macro expansion") == 0)
			TEXT_COPY(place->function, place[1].function);
}

/* Julia keeps its own and its packages' compiled code in libraries, under the same symbols. */
static void name_if_julias(Elf *elf, const char *symbol, struct code_name *name)
{
	struct source_place *own = &name->places[name->place_count - 1];
	char function[sizeof(own->function)];
	uint64_t mark = 0;

	if (!jit_demangle(symbol, function, sizeof(function)))
		return;
	elf_find_variables(elf, &(struct wanted_variable){ .name = "jl_image_pointers" }, 1, &mark);
	if (mark)
		TEXT_COPY(own->function, function);
}

static uint64_t address_of(const struct symbolizer_request *request, Elf *elf, size_t index)
{
	return request->is_image ? request->offsets[index]
				 : elf_address_of(elf, request->offsets[index]);
}

static void name_offsets(const struct symbolizer_request *request, Elf *elf,
			 struct parsed_file *debug, struct code_name names[])
{
	struct elf_function functions[REQUEST_OFFSETS_MAX];
	bool wants_lines = request->task == TASK_NAME_OFFSETS && request->count > 0;

	for (size_t i = 0; i < request->count; i++)
		functions[i].address = address_of(request, elf, i);
	elf_find_functions(elf, debug->elf, &debug->index, functions, request->count);
	if (wants_lines && !debug->dwarf)
		debug->dwarf = dw.begin_elf(debug->elf, DWARF_C_READ, NULL);
	for (size_t i = 0; i < request->count; i++) {
		name_function(wants_lines ? debug->dwarf : NULL, request->offsets[i], &functions[i],
			      &names[i]);
		if (request->is_image)
			name_jit_function(functions[i].name ?: "", &names[i]);
		else
			name_if_julias(elf, functions[i].name ?: "", &names[i]);
	}
}

/* Code with no rule has none up to the next function that has, which spares many requests. */
static void find_rule(const struct symbolizer_request *request, struct parsed_file *file,
		      struct unwind_stretch *ret)
{
	uint64_t address = address_of(request, file->elf, 0);

	file->cfi = file->cfi ?: dw.getcfi_elf(file->elf);
	unwind_rule_find(file->cfi, address, ret);

	uint64_t end = ret->end ?: elf_next_unwind_entry(file->elf, address);
	ret->start = request->offsets[0];
	ret->end = ret->start + (end > address ? end - address : 1);
}

void symbolizer_examine(const struct symbolizer_request *request, struct parsed_file *file,
			struct parsed_file *debug, struct symbolizer_reply *ret)
{
	memset(ret, 0, symbolizer_reply_size(request));
	if (elf_kind(file->elf) != ELF_K_ELF)
		return;
	if (request->is_image && !file->linked)
		jit_link(file->elf);
	file->linked = request->is_image;
	elf_read_identity(file->elf, &ret->identity);

	switch (request->task) {
	case TASK_NAME_OFFSETS:
	case TASK_NAME_FUNCTIONS:
		if (elf_kind(debug->elf) != ELF_K_ELF ||
		    !elf_is_debug_file(debug->elf, &ret->identity))
			debug = file;
		name_offsets(request, file->elf, debug, ret->names);
		break;
	case TASK_FIND_FAST_MATH:
		elf_find_fast_math(file->elf, &ret->fast_math_offset);
		break;
	case TASK_FIND_RULE:
		find_rule(request, file, &ret->unwind);
		break;
	case TASK_FIND_VARIABLES:
		elf_find_variables(file->elf, request->variables, request->count, ret->variables);
		break;
	}
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* A file that is closed keeps its place and its index, in case it comes again. */
static void close_unused(struct open_file files[OPEN_FILES])
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	for (struct open_file *file = files; file < files + OPEN_FILES; file++)
		if (now_ns - file->used_ns >= HOLD_SECONDS * NS_PER_S) {
			struct symbol_index *index = MOVE(file->parsed.index);

			parsed_file_close(&file->parsed);
			file->parsed.index = index;
		}
}

/* fd may be negative, which gives a file that is no ELF. */
static struct parsed_file *open_file(struct open_file files[OPEN_FILES], int fd)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	struct open_file *file = files, *oldest = files;
	struct stat status = { 0 };

	if (fd >= 0)
		fstat(fd, &status);
	for (; file < files + OPEN_FILES && !is_same_file(&file->status, &status); file++)
		if (file->used_ns < oldest->used_ns)
			oldest = file;
	if (file == files + OPEN_FILES) {
		file = oldest;
		parsed_file_close(&file->parsed);
	}
	file->status = status;
	file->used_ns = now_ns;
	if (!file->parsed.elf && fd >= 0) {
		file->parsed.elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
		elf_cntl(file->parsed.elf, ELF_C_FDDONE);
	}
	return &file->parsed;
}

/* Returns false when there is no more to do. */
static bool serve_request(struct open_file open[OPEN_FILES])
{
	struct symbolizer_request request;
	struct symbolizer_reply reply;
	int fds[2] = { -1, -1 };
	size_t fd_count = ARRAY_LEN(fds);

	message_wait(CHILD_SOCKET, HOLD_SECONDS);
	close_unused(open);
	if (message_wait(CHILD_SOCKET, IDLE_SECONDS - HOLD_SECONDS) < 0 ||
	    message_receive(CHILD_SOCKET, &request, sizeof(request), fds, &fd_count) !=
		    sizeof(request))
		return false;

	/* Ends this process even if the collector is no longer there to do so. */
	alarm(REQUEST_SECONDS + 1);
	CLEANUP(closep) int fd = fds[0];
	CLEANUP(closep) int debug_fd = fds[1];
	/* An image is a new copy each time, so it is not kept. */
	CLEANUP(parsed_file_close)
	struct parsed_file image = { .elf = request.is_image
						    ? elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL)
						    : NULL };
	struct parsed_file *file = request.is_image ? &image : open_file(open, fd);

	symbolizer_examine(&request, file, open_file(open, debug_fd), &reply);
	alarm(0);
	return message_send(CHILD_SOCKET, &reply, symbolizer_reply_size(&request), NULL, 0) == 0;
}

/* A sparse file can claim billions of sections, for each of which libelf would allocate. */
static int limit_memory(void)
{
	char status[4096];
	ssize_t n = file_read_short(status, sizeof(status), "/proc/self/status");
	const char *data = n > 0 ? strstr(status, "VmData:") : NULL;
	rlim_t used = data ? strtoull(data + strlen("VmData:"), NULL, 10) * 1024 : 0;
	struct rlimit limit;

	if (getrlimit(RLIMIT_DATA, &limit) < 0)
		return -errno;
	limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_cur, used + MEMORY_BYTES);
	return setrlimit(RLIMIT_DATA, &limit) < 0 ? -errno : 0;
}

int symbolizer_main(void)
{
	struct open_file open[OPEN_FILES] = { 0 };
	const char *problem = libdw_load();

	if (problem) {
		log_error("The symbolizer cannot load libdw: %s", problem);
		return EXIT_FAILURE;
	}

	int r = privileges_drop_all("vecmond-symbols");
	if (r >= 0)
		r = limit_memory();
	if (r >= 0)
		r = syscall_filter_load(allowed_calls);
	if (r < 0) {
		log_error("The symbolizer cannot confine itself: %s", strerror(-r));
		return EXIT_FAILURE;
	}

	elf_version(EV_CURRENT);
	while (serve_request(open))
		continue;
	return EXIT_SUCCESS;
}
