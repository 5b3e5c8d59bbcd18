/* Which frame is the caller, and which stack a finding shows. */
#include "daemon/stacks/frame_list.h"
#include "daemon/stacks/votes.h"
#include "tests/unit/unit.h"

#include <vecmond/authorship.h>

static struct frame_list native;
static struct python_calls python;

static void add_native(const char *function, const char *object, const char *file, uint32_t line)
{
	native.frames[native.count++] = (struct listed_frame){
		.frame = { function, file, object, "", .line = line, .has_offset = true },
		.installed = path_is_installed(object),
	};
}

static void add_python(const char *file, uint32_t line)
{
	struct python_call *call = &python.calls[python.count++];

	*call = (struct python_call){ .function = "f", .line = line };
	snprintf(call->file, sizeof(call->file), "%s", file);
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
	add_native("dgemm_kernel", "/home/ada/blas/libblas.so.3", "", 0);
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
	ck_assert(!join_calling_thread(&worker, woven()));
	ck_assert_int_eq(worker.caller, NO_CALLER);
}
END_TEST

static void vote(struct votes *votes, const char *kernel, uint32_t line, int times)
{
	while (times-- > 0) {
		add_native(kernel, "/usr/lib/libblas.so", "", 0);
		if (line)
			add_python("/srv/train.py", line);
		votes_add(votes, woven());
	}
}

START_TEST(commonest_stack_of_the_commonest_caller_leads)
{
	CLEANUP(votes_clear) struct votes votes = { 0 };

	vote(&votes, "worker", 0, 20);
	vote(&votes, "sum", 7, 4);
	vote(&votes, "copy", 41, 2);
	vote(&votes, "kernel", 41, 3);
	ck_assert(!votes_suffice(&votes));
	for (uint32_t line = 100; line < 200; line++)
		vote(&votes, "sum", line, 1);

	ck_assert(votes_suffice(&votes));
	ck_assert_uint_eq(line_of_caller(votes_leader(&votes)->stack), 41);
	ck_assert_str_eq(votes_leader(&votes)->stack->frames[0].function, "kernel");
}
END_TEST

UNIT_SUITE("caller", libraries_are_passed_over_wherever_they_are, caller_of_a_deep_stack_is_kept,
	   worker_is_not_joined_to_a_thread_that_is_elsewhere,
	   commonest_stack_of_the_commonest_caller_leads)
