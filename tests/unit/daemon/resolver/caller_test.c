/* The order of native and interpreted frames, and which of them is the caller. */
#include "daemon/resolver/frame_list.h"
#include "daemon/resolver/runtimes/cpython.h"
#include "tests/unit/unit.h"

#include <vecmond/runtimes.h>

static struct frame_list native;
static struct interpreted_frames python;

static void add_native(const char *function, const char *object, const char *file, uint32_t line)
{
	bool of_python = strstr(object, "/python3");

	native.frames[native.count++] = (struct named_frame){
		function,
		file,
		object,
		.line = line,
		.has_offset = true,
		.library = path_is_installed(object) || source_is_installed(function, file),
		.role = cpython_reader.is_loop(function) ? FRAME_LOOP
			: of_python			 ? FRAME_OF_INTERPRETER
							 : FRAME_PLAIN,
	};
}

static void add_python(const char *file, uint32_t line)
{
	python.frames[python.count++] =
		(struct named_frame){ "f",
				      file,
				      "",
				      .line = line,
				      .library = cpython_file_is_library(file),
				      .role = FRAME_ENTERED };
}

static const struct named_stack *woven(void)
{
	static struct named_stack stack;

	native.complete = python.complete = true;
	frame_list_weave(&native, &python, &stack);
	native.count = python.count = 0;
	return &stack;
}

static uint32_t line_of_caller(const struct named_stack *stack)
{
	return stack->caller == NO_CALLER ? 0 : stack->frames[stack->caller].line;
}

START_TEST(libraries_are_passed_over_wherever_they_are)
{
	add_native("dgemm_", "/home/ada/solver", "", 0);
	add_native("Eigen::product", "/home/ada/solver", "/home/ada/vendored/product.h", 1);
	add_native("_mm_add_pd", "/home/ada/solver", "/usr/lib/gcc/include/emmintrin.h", 2);
	add_native("step", "/home/ada/solver", "/home/ada/step.c", 3);
	ck_assert_uint_eq(line_of_caller(woven()), 3);

	add_python("/home/ada/.venv/lib/python3.12/site-packages/torch/nn.py", 1);
	add_python("/opt/conda/lib/python3.12/functools.py", 2);
	add_python("<__array_function__ internals>", 3);
	add_python("<string>", 4);
	add_python("/usr/src/app/train.py", 5);
	ck_assert_uint_eq(line_of_caller(woven()), 5);

	add_python("<string>", 1);
	ck_assert_uint_eq(line_of_caller(woven()), 1);
	add_native("main", "/usr/bin/ffmpeg", "", 0);
	ck_assert_int_eq(woven()->caller, NO_CALLER);
}
END_TEST

START_TEST(caller_of_a_deep_stack_is_kept)
{
	for (int i = 0; i < 100; i++)
		add_native("recurse", "/usr/lib/libdeep.so", "", 0);
	add_python("/srv/train.py", 41);

	const struct named_stack *stack = woven();
	ck_assert(stack->count == STACK_FRAMES_MAX && !stack->complete);
	ck_assert_uint_eq(line_of_caller(stack), 41);
}
END_TEST

START_TEST(worker_is_not_joined_to_a_thread_that_is_elsewhere)
{
	add_native("memcpy", "/lib/libc.so.6", "", 0);
	add_native("decode", "/usr/lib/libcodec.so", "", 0);
	struct named_stack worker = *woven();

	add_native("nanosleep", "/lib/libc.so.6", "", 0);
	add_native("main", "/srv/player", "/srv/player.c", 7);
	ck_assert(!named_stack_join(&worker, woven(), false));
	ck_assert_int_eq(worker.caller, NO_CALLER);

	add_native("main", "/srv/player", "/srv/player.c", 7);
	ck_assert(named_stack_join(&worker, woven(), true));
	ck_assert(worker.caller == 2 && worker.frames[2].guessed && !worker.complete);
}
END_TEST

START_TEST(waiting_thread_of_openmp_gets_the_line_that_began_the_parallel_region)
{
	add_native("wait_at_barrier", "/usr/lib/libomp.so.5", "", 0);
	add_native("start_thread", "/lib/libc.so.6", "", 0);
	struct named_stack worker = *woven();

	add_native("solve._omp_fn.0", "/srv/solver", "/srv/solve.c", 24);
	add_native("GOMP_parallel", "/usr/lib/libomp.so.5", "", 0);
	add_native("solve", "/srv/solver", "/srv/solve.c", 23);
	ck_assert(named_stack_join(&worker, woven(), false));
	ck_assert_uint_eq(line_of_caller(&worker), 23);
}
END_TEST

/* A C function calls back into Python, in a build whose opcodes are functions. The loop's own
 * function is there in the inner call, and has been inlined in the outer. */
START_TEST(python_frames_take_the_places_of_tail_calls)
{
	add_native("kernel", "/usr/lib/libblas.so", "", 0);
	add_native("_TAIL_CALL_CALL", "/usr/bin/python3", "", 0);
	add_native("_PyEval_EvalFrameDefault", "/usr/bin/python3", "", 0);
	add_native("call_back", "/usr/lib/libblas.so", "", 0);
	add_native("_TAIL_CALL_CALL_KW", "/usr/bin/python3", "", 0);
	add_native("PyEval_EvalCode", "/usr/bin/python3", "", 0);
	add_native("__libc_start_main", "/lib/libc.so.6", "", 0);
	add_python("/srv/train.py", 1);
	add_python("/srv/train.py", 2);

	const struct named_stack *stack = woven();
	ck_assert_uint_eq(stack->count, 5);
	ck_assert(stack->frames[1].line == 1 && stack->frames[3].line == 2);
	ck_assert_str_eq(stack->frames[2].function, "call_back");
}
END_TEST

UNIT_SUITE("caller", libraries_are_passed_over_wherever_they_are, caller_of_a_deep_stack_is_kept,
	   worker_is_not_joined_to_a_thread_that_is_elsewhere,
	   waiting_thread_of_openmp_gets_the_line_that_began_the_parallel_region,
	   python_frames_take_the_places_of_tail_calls)
