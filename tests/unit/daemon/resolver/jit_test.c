/* JIT code of this process: its list with a counted reader and a scripted clock, and its names
 * with the real symbolizer. */
#include "daemon/resolver/worker.h"
#include "tests/fakes/toy_jit.h"
#include "tests/unit/unit.h"

#include <vecmond/file.h>
#include <vecmond/text.h>

#include <fcntl.h>
#include <sys/mman.h>

#define SLOT_BYTES 128
#define MANY 10000

static struct toy_function functions[MANY];
static struct jit_index list;
static uint64_t now_ns = 1000 * NS_PER_S;
static size_t reads;

static bool read_own(void *context, uint64_t address, void *target, size_t size)
{
	static int fd;

	(void)context;
	fd = fd ?: open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
	reads++;
	return pread(fd, target, size, (off_t)address) == (ssize_t)size;
}

static const struct memory_reader memory = { read_own, NULL };

static uint8_t *slot(size_t number)
{
	static uint8_t *code;

	code = code
		       ?: mmap(NULL, (size_t)(MANY + 1) * SLOT_BYTES,
			       PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			       0);
	return code + number * SLOT_BYTES;
}

static void compile(size_t function, const char *name, size_t place)
{
	toy_register(&functions[function], name, slot(place), SLOT_BYTES);
}

/* Asks a second later about a sample of this age. Returns the function's number, or -1. */
static long find(size_t place, uint64_t age_ms)
{
	if (list.list_count == 0)
		jit_index_add_list(&list, (uintptr_t)&__jit_debug_descriptor);
	now_ns += NS_PER_S;

	const struct jit_entry *entry = jit_index_find(&list, &memory, (uintptr_t)slot(place) + 5,
						       now_ns - age_ms * NS_PER_MS, now_ns);
	return entry ? (long)((entry->address - (uintptr_t)functions) / sizeof(functions[0])) : -1;
}

START_TEST(long_list_is_walked_once_and_then_only_its_new_entries)
{
	for (size_t i = 0; i < MANY - 1; i++)
		compile(i, "f", i);
	ck_assert_int_eq(find(17, 500), 17);

	reads = 0;
	compile(MANY - 1, "f", MANY - 1);
	for (size_t i = 99; i < MANY; i += 100) {
		ck_assert_int_eq(find(i, 500), i);
		ck_assert_int_eq(find(MANY, 500), -1);
	}
	ck_assert_uint_lt(reads, 100 * 20);
}
END_TEST

START_TEST(freed_code_has_no_name_and_its_successor_none_for_earlier_samples)
{
	compile(0, "old", 0);
	compile(1, "other", 1);
	ck_assert_int_eq(find(0, 500), 0);
	toy_unregister(&functions[0]);
	ck_assert_int_eq(find(0, 500), -1);

	compile(2, "new", 0);
	ck_assert_int_eq(find(0, 500), -1);
	ck_assert_int_eq(find(0, 500), 2);
	ck_assert_int_eq(find(1, 500), 1);
}
END_TEST

START_TEST(replacement_is_noticed_even_if_the_old_code_was_never_asked_about)
{
	compile(0, "old", 0);
	compile(1, "other", 1);
	ck_assert_int_eq(find(1, 500), 1);
	toy_unregister(&functions[0]);
	compile(2, "new", 0);
	compile(3, "another", 3);
	ck_assert_int_eq(find(3, 500), 3);
	ck_assert_int_eq(find(0, 1500), -1);
}
END_TEST

START_TEST(entry_behind_one_that_took_a_known_ones_place_is_found)
{
	compile(0, "old", 0);
	ck_assert_int_eq(find(0, 0), 0);
	toy_unregister(&functions[0]);
	compile(1, "hidden", 1);
	compile(0, "new", 0);
	ck_assert_int_eq(find(0, 0), 0);
	ck_assert_int_eq(find(1, 0), 1);
}
END_TEST

START_TEST(list_that_is_a_circle_takes_bounded_room_and_time)
{
	compile(0, "f", 0);
	functions[0].entry.next = &functions[0].entry;
	functions[0].image.header.e_shnum = 0;
	ck_assert_int_eq(find(0, 0), -1);
	ck_assert_uint_le(reads, (size_t)3 * JIT_IMAGES_MAX);

	reads = 0;
	for (int second = 0; second < 100; second++)
		find(0, 0);
	ck_assert_uint_le(reads, (size_t)100 * 400);
	ck_assert_uint_le(list.count, JIT_IMAGES_MAX);
}
END_TEST

START_TEST(symbolizers_copy_has_the_symbols_and_none_of_the_data)
{
	struct jit_image image = { (uintptr_t)&functions[0].image,
				   .size = sizeof(functions[0].image) };
	CLEANUP(closep) int fd = memfd_create("copy", MFD_CLOEXEC);
	CLEANUP(freep) char *copy = NULL;
	uint32_t checksum;
	size_t size;

	compile(0, "advance", 0);
	ck_assert(jit_image_copy(&memory, &image, (uintptr_t)slot(0), fd, &checksum));
	ck_assert_int_eq(file_read_fd(fd, 1 << 20, &copy, &size), 0);
	ck_assert_ptr_nonnull(memmem(copy, size, "advance", 7));
	ck_assert_ptr_null(memmem(copy, size, TOY_SECRET, strlen(TOY_SECRET)));

	/* A section cannot reach into the memory beside the image. */
	functions[0].image.sections[4].sh_size += sizeof(functions[0]);
	ck_assert(!jit_image_copy(&memory, &image, (uintptr_t)slot(0), fd, &checksum));
}
END_TEST

static struct worker worker;

static const struct answer *ask(struct question question)
{
	static struct named_stack *frames;
	static struct answer answer;
	struct task_status status;

	ck_assert_int_eq(proc_read_status("/proc/self", &status), 0);
	question.task = (struct task_identity){ getpid(), getpid(), .start_ns = status.start_ns };
	answer = (struct answer){ .question = question };
	free(frames);
	frames = worker_answer(&worker, &answer);
	return &answer;
}

static const struct named_frame *site_at(const uint8_t *code)
{
	return ask((struct question){
			   QUESTION_SITES,
			   .sites = { { MAPPING_ANONYMOUS, .address = (uintptr_t)code } },
			   .site_count = 1, .symbols = true })
		->sites;
}

START_TEST(site_gets_the_name_and_bounds_of_the_code_that_is_there_now)
{
	compile(0, "julia_advance!_128", 0);

	const struct named_frame *site = site_at(slot(0) + 9);
	ck_assert_str_eq(site->function, "advance!");
	ck_assert(site->language == LANGUAGE_JIT && !site->has_offset && !site->replaceable);
	ck_assert_uint_eq(site->function_start, (uintptr_t)slot(0));
	ck_assert_uint_eq(site->function_end, (uintptr_t)slot(1));
	ck_assert_str_eq(site_at(slot(1))->function, "");

	/* The entry, the image and the code all have the addresses that they had. */
	toy_unregister(&functions[0]);
	compile(0, "julia_retreat!_129", 0);
	site = site_at(slot(0) + 9);
	ck_assert_str_eq(site->function, "retreat!");
	ck_assert(site->replaceable);
	toy_unregister(&functions[0]);
	ck_assert_str_eq(site_at(slot(0) + 9)->function, "");
}
END_TEST

START_TEST(sample_of_code_that_has_been_overwritten_is_not_named)
{
	struct capture capture = { .time_ns = clock_ns(CLOCK_MONOTONIC),
				   .location = { MAPPING_ANONYMOUS, .address = (uintptr_t)slot(0) },
				   .code.after = 16 };
	const struct question question = { QUESTION_STACK, .capture = &capture };

	compile(0, "new", 0);
	capture.code.bytes[CAPTURE_CODE_BEFORE] = 1;
	ck_assert_str_eq(ask(question)->stack->frames[0].function, "");
	slot(0)[0] = 1;
	ask(question);
	capture.time_ns = clock_ns(CLOCK_MONOTONIC);
	ck_assert_str_eq(ask(question)->stack->frames[0].function, "new");
}
END_TEST

/* As LLVM's JIT does, this loads an object file and writes the address into its table. */
static Elf64_Ehdr *load_object(const char *path, uint8_t *code, size_t *size)
{
	char *bytes;

	ck_assert_int_eq(file_read(path, 1 << 20, &bytes, size), 0);
	Elf64_Ehdr *header = (Elf64_Ehdr *)bytes;
	Elf64_Shdr *sections = (Elf64_Shdr *)(bytes + header->e_shoff);
	for (size_t i = 0; i < header->e_shnum; i++)
		if (sections[i].sh_flags & SHF_ALLOC)
			sections[i].sh_addr =
				(uintptr_t)code + (sections[i].sh_flags & SHF_EXECINSTR ? 0 : 4096);
	return header;
}

START_TEST(object_file_gives_lines_and_unwind_rules_on_both_architectures)
{
	static const char *const targets[] = { "x86_64", "aarch64" };
	char command[256];

	unit_write("step.c", "\n\nint step(int x) { return x + 1; }\n");
	ck_assert_int_eq(chdir(unit_folder()), 0);
	if (system("command -v clang >/dev/null") != 0)
		return unit_skip("clang");
	for (size_t i = 0; i < ARRAY_LEN(targets); i++) {
		uint8_t *code = slot(100 * i);

		TEXT_FORMAT(command, "clang --target=%s-linux-gnu -g -O -c step.c", targets[i]);
		ck_assert_int_eq(system(command), 0);
		compile(i, "", 0);
		functions[i].entry.image = load_object("step.o", code, &functions[i].entry.size);

		const struct named_frame *site = site_at(code);
		ck_assert_str_eq(site->function, "step");
		ck_assert_str_eq(text_base_name(site->file), "step.c");
		ck_assert(site->line == 3 && !site->library);

		struct process_code process = { worker.spaces.spaces[0], &worker.symbolizer,
						.sampled_ns = worker.spaces.spaces[0]->used_ns };
		const struct unwind_rule *rule =
			process_code_source(&process).rule_at(&process, (uintptr_t)code);
		ck_assert(rule && rule->cfa.base == (i == 0 ? X86_RSP : ARM64_SP));
	}
}
END_TEST

START_TEST(process_in_ordinary_code_is_not_searched_for_a_list)
{
	const struct question question = { QUESTION_SITES,
					   .sites = { { .address = (uintptr_t)compile } },
					   .site_count = 1, .symbols = true };

	ck_assert(ask(question)->sites[0].has_offset);
	ck_assert(!worker.spaces.spaces[0]->searched[SEARCH_JIT_LISTS]);
	site_at(slot(0));
	ck_assert_uint_eq(worker.spaces.spaces[0]->jit.list_count, 1);
}
END_TEST

UNIT_SUITE("jit", long_list_is_walked_once_and_then_only_its_new_entries,
	   freed_code_has_no_name_and_its_successor_none_for_earlier_samples,
	   replacement_is_noticed_even_if_the_old_code_was_never_asked_about,
	   entry_behind_one_that_took_a_known_ones_place_is_found,
	   list_that_is_a_circle_takes_bounded_room_and_time,
	   symbolizers_copy_has_the_symbols_and_none_of_the_data,
	   site_gets_the_name_and_bounds_of_the_code_that_is_there_now,
	   sample_of_code_that_has_been_overwritten_is_not_named,
	   object_file_gives_lines_and_unwind_rules_on_both_architectures,
	   process_in_ordinary_code_is_not_searched_for_a_list)
