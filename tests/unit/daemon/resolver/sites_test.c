/* Real questions about this process and libraries built for it, with the real symbolizer. */
#include "daemon/resolver/mapped_image.h"
#include "daemon/resolver/process_files.h"
#include "daemon/resolver/worker.h"
#include "daemon/symbolizer/symbolizer.h"
#include "tests/unit/unit.h"

#include <vecmond/file.h>
#include <vecmond/text.h>

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/capability.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define SOURCE                                                                                     \
	"int exported(int x) { return x + 1; }\n"                                                  \
	"static int hidden(int x) { return x * 3; }\n"                                             \
	"void *where_hidden(void) { return hidden; }\n"
#define BUILD "cc -shared -fPIC lib.c -o lib.so -Wl,--build-id=0x0123456789abcdef"
#define SPLIT                                                                                      \
	" && objcopy --only-keep-debug lib.so lib.debug && objcopy -S "                            \
	"--add-gnu-debuglink=lib.debug lib.so"

/* A child is this program with a role as its argument, and glibc passes those to constructors. */
__attribute__((constructor(101))) static void become_symbolizer(int argc, char *argv[])
{
	if (argc == 2 && strcmp(argv[1], ROLE_SYMBOLIZER) == 0)
		_exit(symbolizer_main());
}

static struct worker worker;

static void run(const char *command)
{
	ck_assert_int_eq(chdir(unit_folder()), 0);
	ck_assert_msg(system(command) == 0, "%s failed", command);
}

static void *load(const char *build)
{
	unit_write("lib.c", SOURCE);
	run(build);
	void *library = dlopen("./lib.so", RTLD_NOW);
	ck_assert_ptr_nonnull(library);
	return library;
}

static void *hidden_in(void *library)
{
	return ((void *(*)(void))dlsym(library, "where_hidden"))();
}

static struct task_identity this_task(void)
{
	char stat[1024];
	const char *field = stat;

	ck_assert_int_gt(file_read_short(stat, sizeof(stat), "/proc/self/stat"), 0);
	for (int i = 1; i < 22; i++)
		field = strchr(field, ' ') + 1;
	return (struct task_identity){ .pid = getpid(),
				       .tid = getpid(),
				       .start_ns = strtoull(field, NULL, 10) *
						   (NS_PER_S / sysconf(_SC_CLK_TCK)) };
}

static const struct answer *answer_to(const struct question *question)
{
	static struct named_stack *frames;
	static struct answer answer;

	worker.known = worker.known ?: known_files_new();
	answer = (struct answer){ .question = *question };
	free(frames);
	frames = worker_answer(&worker, &answer);
	return &answer;
}

static struct question about(const void *code)
{
	return (struct question){ .type = QUESTION_SITES,
				  .task = this_task(),
				  .sites = { { .address = (uintptr_t)code } },
				  .site_count = 1,
				  .symbols = true };
}

static const struct named_frame *site_of(const void *code)
{
	struct question question = about(code);

	worker_done(&worker); /* Tests change the files under its names. */
	return &answer_to(&question)->sites[0];
}

START_TEST(site_has_path_build_id_and_symbol)
{
	const struct named_frame *site = site_of((char *)hidden_in(load(BUILD)) + 4);

	ck_assert_str_eq(text_after(site->object, unit_folder()), "/lib.so");
	ck_assert_str_eq(site->build_id, "0123456789abcdef");
	ck_assert_str_eq(site->symbol, "hidden");
	ck_assert_str_eq(site_of(run)->symbol, "run");
}
END_TEST

START_TEST(sites_of_one_file_are_named_together_and_only_once)
{
	void *library = load(BUILD);
	struct question question = about(hidden_in(library));

	question.sites[1].address = (uintptr_t)run;
	question.sites[2].address = (uintptr_t)dlsym(library, "exported");
	question.site_count = 3;
	for (int round = 0; round < 2; round++) {
		const struct answer *answer = answer_to(&question);

		ck_assert_str_eq(answer->sites[0].symbol, "hidden");
		ck_assert_str_eq(answer->sites[1].symbol, "run");
		ck_assert_str_eq(answer->sites[2].symbol, "exported");
		ck_assert_uint_eq(worker.symbolizer.names.count, 3);
	}
}
END_TEST

/* The last function is too long for the index of a long table. */
START_TEST(every_function_of_a_library_with_very_many_is_named)
{
	unit_write("many.awk", "BEGIN { for (i = 0; i < 12000; i++) printf \".globl f%d\\n"
			       ".type f%d, %%function\\nf%d: .skip %d\\n.size f%d, .-f%d\\n\","
			       " i, i, i, i < 11999 ? 40 + i % 300 : 200000, i, i }");
	void *library = load("awk -f many.awk >many.s && " BUILD " many.s -z noexecstack");
	struct question question = about(NULL);
	char name[16];

	for (int i = 11999; i >= 0; i -= 61) {
		TEXT_FORMAT(name, "f%d", i);
		uint64_t size = i < 11999 ? 40 + i % 300 : 200000;
		question.sites[0].address = (uintptr_t)dlsym(library, name) + size - 1;

		const struct named_frame *site = answer_to(&question)->sites;
		ck_assert_str_eq(site->symbol, name);
		ck_assert_uint_eq(site->function_end - site->function_start, size);
	}
}
END_TEST

START_TEST(stripped_function_does_not_get_its_neighbours_name)
{
	void *library = load(BUILD " -s");

	ck_assert_str_eq(site_of(dlsym(library, "exported"))->symbol, "exported");
	ck_assert_str_eq(site_of(hidden_in(library))->symbol, "");
	ck_assert(site_of(hidden_in(library))->has_offset);
}
END_TEST

START_TEST(debug_file_is_used_only_if_it_belongs)
{
	static const char *const builds[] = { BUILD SPLIT, BUILD ",--build-id=none" SPLIT };

	for (size_t i = 0; i < ARRAY_LEN(builds); i++) {
		void *library = load(builds[i]), *hidden = hidden_in(library);

		ck_assert_str_eq(site_of(hidden)->symbol, "hidden");
		run("mkdir .debug && mv lib.debug .debug");
		ck_assert_str_eq(site_of(hidden)->symbol, "hidden");
		run("rm -r .debug && cc -shared -fPIC lib.c -o lib.debug");
		ck_assert_str_eq(site_of(hidden)->symbol, "");
		dlclose(library);
	}
}
END_TEST

START_TEST(only_regular_files_are_opened)
{
	void *hidden = hidden_in(load(BUILD SPLIT " && rm lib.debug && mkfifo lib.debug"));

	ck_assert_str_eq(site_of(hidden)->symbol, "");
	ck_assert_int_eq(host_open_path(unit_folder()), -ENOEXEC);
	ck_assert_int_eq(host_open_path("/dev/null"), -ENOEXEC);
	ck_assert_int_eq(host_open_path("/proc/self/status"), -ENOEXEC);
	ck_assert_int_eq(host_open_path("/proc/self/exe"), -ELOOP);
}
END_TEST

START_TEST(links_do_not_lead_out_of_a_root)
{
	char outside[PATH_MAX];

	TEXT_COPY(outside, unit_write("outside", "x"));
	unit_write("root/inside", "x");
	run("ln -s $PWD/outside root/absolute && ln -s ../outside root/up && ln -s /inside "
	    "root/in");
	/* Stands in for a process's folder in /proc. */
	CLEANUP(closep) int process = open(unit_folder(), O_PATH | O_CLOEXEC);
	CLEANUP(closep) int inside = process_open_path(process, "/in");

	ck_assert_int_ge(inside, 0);
	ck_assert_int_eq(process_open_path(process, "/absolute"), -ENOENT);
	ck_assert_int_eq(process_open_path(process, "/up"), -ENOENT);
	ck_assert_int_eq(process_open_path(process, outside), -ENOENT);
}
END_TEST

static void give_up_map_files(void)
{
	const cap_value_t needed[] = { CAP_SYS_ADMIN, CAP_CHECKPOINT_RESTORE };
	cap_t held = cap_get_proc();

	cap_set_flag(held, CAP_EFFECTIVE, ARRAY_LEN(needed), needed, CAP_CLEAR);
	ck_assert_int_eq(cap_set_proc(held), 0);
	cap_free(held);
}

START_TEST(replaced_library_keeps_its_path_and_symbols)
{
	const struct question fast_math = { .type = QUESTION_FAST_MATH, .task = this_task() };
	void *exported = dlsym(load(BUILD " $(cc -print-file-name=crtfastmath.o)"), "exported");

	run("echo 'int other;' | cc -shared -xc - -o new && mv new lib.so");
	for (int round = 0; round < 2; round++) {
		ck_assert_str_eq(text_after(site_of(exported)->object, unit_folder()), "/lib.so");
		ck_assert_str_eq(site_of(exported)->symbol, "exported");
		ck_assert_str_eq(site_of(exported)->build_id, "0123456789abcdef");
		ck_assert_uint_eq(answer_to(&fast_math)->site_count, 1);
		ck_assert_str_eq(text_base_name(answer_to(&fast_math)->sites[0].object), "lib.so");
		give_up_map_files();
	}
}
END_TEST

START_TEST(image_of_a_deleted_library_holds_no_address_and_no_data)
{
	unit_write("more.c", "#include <stdio.h>\nchar data[8192] = \"-\";\n"
			     "int (*const pointer)(const char *) = puts;\n");
	void *library = load(BUILD " more.c"), *address = *(void **)dlsym(library, "pointer");
	CLEANUP(memory_map_close)
	struct memory_map map = memory_map_open(AT_FDCWD, "/proc/self/maps");
	CLEANUP(closep) int process = open("/proc/self", O_PATH | O_CLOEXEC);
	CLEANUP(freep) char *image = NULL;
	struct mapping mapping;
	size_t size;

	memcpy(dlsym(library, "data"), "secret", 7);
	while (memory_map_next(&map, &mapping) && !strstr(mapping.path, "/lib.so"))
		continue;
	CLEANUP(closep) int fd = mapped_image_open(process, &mapping);
	ck_assert_int_eq(file_read_fd(fd, 1 << 20, &image, &size), 0);
	ck_assert_ptr_nonnull(memmem(image, size, "where_hidden", 12));
	ck_assert_ptr_null(memmem(image, size, "secret", 6));
	ck_assert_ptr_null(memmem(image, size, &address, sizeof(address)));
}
END_TEST

START_TEST(file_seen_before_is_named_after_its_process_has_ended)
{
	struct question question = about(hidden_in(load(BUILD)));
	struct code_location *location = &question.sites[0];
	struct stat file;

	ck_assert_int_eq(stat("lib.so", &file), 0);
	location->offset = answer_to(&question)->sites[0].offset;
	location->mapping = MAPPING_FILE;
	location->inode = file.st_ino;
	TEXT_COPY(location->name, "lib.so");
	worker_done(&worker);

	/* Another start time makes it another process. */
	struct question ended = question;
	ended.task.start_ns += NS_PER_S;
	ck_assert_str_eq(answer_to(&ended)->sites[0].object, "lib.so");
	ck_assert_str_eq(answer_to(&ended)->executable, "");
	ck_assert(answer_to(&ended)->ended);

	question.symbols = false;
	ck_assert(!answer_to(&question)->ended);
	ck_assert_uint_ne(answer_to(&question)->image_id, 0);
	ck_assert_str_has(answer_to(&question)->sites[0].object, unit_folder());
	ck_assert_int_eq(worker.symbolizer.child.pid, 0);
	ck_assert_str_eq(answer_to(&ended)->sites[0].symbol, "hidden");
}
END_TEST

START_TEST(code_in_no_file_has_no_offset)
{
	static const int sharing[] = { MAP_PRIVATE, MAP_SHARED };

	for (size_t i = 0; i < ARRAY_LEN(sharing); i++) {
		void *code = mmap(NULL, 1, PROT_EXEC, sharing[i] | MAP_ANONYMOUS, -1, 0);

		ck_assert_str_eq(site_of(code)->object, "[anon]");
		ck_assert(!site_of(code)->has_offset);
	}
	ck_assert_str_eq(site_of((void *)getauxval(AT_SYSINFO_EHDR))->object, "[vdso]");
	ck_assert_str_eq(site_of(NULL)->object, "[unknown]");
}
END_TEST

static struct symbolizer_reply examine(enum symbolizer_task task, const char *path)
{
	CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	const struct symbolizer_request request = { task, task == TASK_NAME_OFFSETS,
						    .offsets = { 0x1100 } };
	struct symbolizer_reply reply;

	ck_assert_int_eq(symbolizer_ask(&worker.symbolizer, &request, fd, -1, &reply), 0);
	return reply;
}

START_TEST(malformed_files_and_a_dead_symbolizer_do_no_harm)
{
	void *hidden = hidden_in(load(BUILD));

	run("head -c 3000 lib.so >short && head -c 20 lib.so >shorter");
	ck_assert_str_eq(examine(TASK_NAME_OFFSETS, "short").names[0].symbol, "");
	ck_assert_str_eq(examine(TASK_NAME_OFFSETS, "shorter").names[0].symbol, "");
	ck_assert_str_eq(examine(TASK_NAME_OFFSETS, "lib.c").names[0].symbol, "");

	kill(worker.symbolizer.child.pid, SIGKILL);
	ck_assert_str_eq(examine(TASK_NAME_OFFSETS, "lib.so").identity.build_id,
			 "0123456789abcdef");
	ck_assert_str_eq(site_of(hidden)->symbol, "hidden");

	/* Questions that need no symbolizer keep its worker busy, and must not leave a zombie. */
	kill(worker.symbolizer.child.pid, SIGKILL);
	waitid(P_PID, worker.symbolizer.child.pid, &(siginfo_t){ 0 }, WEXITED | WNOWAIT);
	answer_to(&(struct question){ .type = QUESTION_PROGRAM, .task = this_task() });
	ck_assert_int_eq(worker.symbolizer.child.pid, 0);
}
END_TEST

START_TEST(fast_math_start_up_code_is_found_for_each_toolchain)
{
	static const char *const compilers[] = { "gcc", "clang", "aarch64-linux-gnu-gcc",
						 "clang --target=aarch64-linux-gnu" };
	char command[256];

	/* A function that sets the same bits when it is called is no start-up code. */
	unit_write(
		"lib.c",
		"#ifdef __x86_64__\n"
		"void flush(void) { __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040); }\n"
		"#endif\nint main(void) { return 0; }\n");
	run("true");
	for (size_t i = 0; i < ARRAY_LEN(compilers); i++) {
		TEXT_FORMAT(command, "set -- %s; command -v $1 >/dev/null", compilers[i]);
		if (system(command) != 0) {
			unit_skip(compilers[i]);
			continue;
		}
		TEXT_FORMAT(command, "%s -Os lib.c -o plain", compilers[i]);
		run(command);
		/* The last option leaves constructors' addresses to relocations, as lld does. */
		TEXT_FORMAT(command, "%s -s -ffast-math lib.c -o fast %s", compilers[i],
			    strstr(compilers[i], "=aarch64") ? "-Wl,--no-apply-dynamic-relocs"
							     : "");
		run(command);
		ck_assert_msg(!examine(TASK_FIND_FAST_MATH, "plain").fast_math_offset, "%s",
			      command);
		ck_assert_msg(examine(TASK_FIND_FAST_MATH, "fast").fast_math_offset, "%s", command);
	}
}
END_TEST

START_TEST(library_with_fast_math_is_picked_from_those_mapped)
{
	const struct question question = { .type = QUESTION_FAST_MATH, .task = this_task() };

	ck_assert_uint_eq(answer_to(&question)->site_count, 0);
	load(BUILD " $(cc -print-file-name=crtfastmath.o)");
	const struct answer *answer = answer_to(&question);
	ck_assert_uint_eq(answer->site_count, 1);
	ck_assert_str_eq(text_base_name(answer->sites[0].object), "lib.so");
	ck_assert_str_eq(answer->sites[0].symbol, "set_fast_math");
}
END_TEST

START_TEST(file_named_like_anonymous_memory_is_a_file)
{
	static const char *const names[] = { "zero", "SYSVinit", "SYSV0000002a", "memfd:x" };
	char path[64];

	load(BUILD);
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		TEXT_FORMAT(path, "cp lib.so %s", names[i]);
		run(path);
		TEXT_FORMAT(path, "./%s", names[i]);
		const struct named_frame *site = site_of(hidden_in(dlopen(path, RTLD_NOW)));

		ck_assert_str_eq(text_base_name(site->object), names[i]);
		ck_assert_str_eq(site->symbol, "hidden");
	}
}
END_TEST

START_TEST(programs_of_a_package_manager_and_released_libraries_are_not_the_users)
{
	static const char *const paths[] = { "env/lib/a.so",   "env/bin.SSE2/gmx",
					     "libblas.so.3",   "env/project/a.so",
					     "other/bin/a.so", "env/binary/a.so" };
	char command[128];

	load(BUILD " && mkdir -p env/conda-meta");
	for (size_t i = 0; i < ARRAY_LEN(paths); i++) {
		TEXT_FORMAT(command, "install -D lib.so %s", paths[i]);
		run(command);
		TEXT_FORMAT(command, "./%s", paths[i]);
		ck_assert_msg(site_of(hidden_in(dlopen(command, RTLD_NOW)))->library == (i < 3),
			      "%s", paths[i]);
	}
}
END_TEST

START_TEST(names_are_asked_for_again_when_the_symbolizer_is_stopped)
{
	const struct question question = about(hidden_in(load(BUILD)));
	CLEANUP(freep) char *log = NULL;

	ck_assert_ptr_nonnull(freopen("log", "w", stderr));
	ck_assert_int_eq(child_start(ROLE_SYMBOLIZER, &worker.symbolizer.child), 0);
	kill(worker.symbolizer.child.pid, SIGSTOP);

	const struct answer *answer = answer_to(&question);
	ck_assert_str_eq(answer->sites[0].symbol, "hidden");
	ck_assert(!answer->incomplete);
	fflush(stderr);
	ck_assert_int_eq(file_read("log", 4096, &log, NULL), 0);
	ck_assert_str_has(log, "The symbolizer did not answer");
}
END_TEST

UNIT_SUITE("sites", site_has_path_build_id_and_symbol,
	   sites_of_one_file_are_named_together_and_only_once,
	   every_function_of_a_library_with_very_many_is_named,
	   stripped_function_does_not_get_its_neighbours_name,
	   debug_file_is_used_only_if_it_belongs, only_regular_files_are_opened,
	   links_do_not_lead_out_of_a_root, replaced_library_keeps_its_path_and_symbols,
	   image_of_a_deleted_library_holds_no_address_and_no_data,
	   file_seen_before_is_named_after_its_process_has_ended, code_in_no_file_has_no_offset,
	   malformed_files_and_a_dead_symbolizer_do_no_harm,
	   fast_math_start_up_code_is_found_for_each_toolchain,
	   library_with_fast_math_is_picked_from_those_mapped,
	   file_named_like_anonymous_memory_is_a_file,
	   programs_of_a_package_manager_and_released_libraries_are_not_the_users,
	   names_are_asked_for_again_when_the_symbolizer_is_stopped)
