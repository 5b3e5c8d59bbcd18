/* The words of each next step, in each language. -Ofast would do for several of them, but it also
 * assumes that there are no NaNs. */
#include "daemon/profiles/next_step.h"

#include <string.h>

#define FLAGS_MARK '@' /* Stands for -O3 and the flags that the code lacks. */
#define LAST_BIT " Results can change in the last bits."
#define RUST_FLAGS "Build with RUSTFLAGS=\"-C target-cpu=native\"."
#define IN_C_AND_FORTRAN(words) [SOURCE_C] = (words), [SOURCE_FORTRAN] = (words)
#define SWAP_LOOPS(index)                                                                          \
	"It skips over memory. Swap the loops, or rearrange the data, so that the inner loop "     \
	"runs over the " index " index."
#define UNTESTED "Its loop has not been replayed, so this may gain nothing. "
#define IN_ANY(words) { words, words, words, words }

static const char *const words[STEP_COUNT][SOURCE_LANGUAGE_COUNT] = {
	[STEP_OPTIMISE] = {
		IN_C_AND_FORTRAN("Build with -O2. With CMake, set CMAKE_BUILD_TYPE=Release."),
		[SOURCE_RUST] = "Build with cargo's --release, or rustc's -O.",
	},
	[STEP_USE_DOUBLE] = {
		[SOURCE_C] = "Use double for long double if its precision will do, and build with @. A 32-bit program needs -mfpmath=sse.",
		[SOURCE_FORTRAN] = "Use real(8) for real(10) if its precision will do, and build with @. A 32-bit program needs -mfpmath=sse.",
	},
	[STEP_VECTOR_LIBM] = {
		[SOURCE_C] = "Let the loop call the vector forms in glibc's libmvec: declare the function with __attribute__((simd(\"notinbranch\"))), and build its caller with @ -fno-math-errno." LAST_BIT,
		[SOURCE_FORTRAN] = "Build its caller with @, and gfortran calls the vector forms in glibc's libmvec." LAST_BIT,
	},
	[STEP_VECTOR_LIBM_IN_SUM] = {
		[SOURCE_C] = "Let the loop call the vector forms in glibc's libmvec: declare the function with __attribute__((simd(\"notinbranch\"))), put #pragma omp simd reduction(+:SUM) before the loop, and build it with @ -fno-math-errno -fopenmp-simd." LAST_BIT,
		[SOURCE_FORTRAN] = "Put !$omp simd reduction(+:SUM) before the loop, and build it with @ -fopenmp-simd: gfortran then calls the vector forms in glibc's libmvec." LAST_BIT,
	},
	[STEP_FLAGS] = {
		IN_C_AND_FORTRAN("Build with @." LAST_BIT),
		[SOURCE_RUST] = RUST_FLAGS,
	},
	[STEP_ASK_COMPILER] = {
		IN_C_AND_FORTRAN("Build with -O3 -fopt-info-vec-missed (Clang: -Rpass-missed=loop-vectorize) to learn why the compiler left it scalar."),
		[SOURCE_RUST] = "Build with RUSTFLAGS=\"-C remark=loop-vectorize\" to learn why the compiler left it scalar.",
	},
	[STEP_WIDEN] = {
		IN_C_AND_FORTRAN("It uses half of each vector. Build for all of AVX-512: add -mavx512f -mprefer-vector-width=512."),
	},
	[STEP_MARK_LOOP] = {
		[SOURCE_C] = "Its passes are independent. Put #pragma omp simd before the loop, and build with @ -fopenmp-simd.",
		[SOURCE_FORTRAN] = "Its passes are independent. Put !$omp simd before the loop, and build with @ -fopenmp-simd.",
		[SOURCE_RUST] = "Its passes are independent. Loop over zipped iterators, so that no bounds check keeps it scalar.",
	},
	[STEP_MARK_SUM] = {
		[SOURCE_C] = "The compiler keeps its sum in order. Put #pragma omp simd reduction(+:SUM) before the loop, and build with @ -fopenmp-simd." LAST_BIT,
		[SOURCE_FORTRAN] = "The compiler keeps its sum in order. Put !$omp simd reduction(+:SUM) before the loop, and build with @ -fopenmp-simd." LAST_BIT,
		[SOURCE_RUST] = "The compiler keeps its sum in order. Keep an array of 16 partial sums, over chunks_exact(16)." LAST_BIT,
	},
	[STEP_SWAP_LOOPS] = {
		[SOURCE_C] = SWAP_LOOPS("last") " Build with @.",
		[SOURCE_FORTRAN] = SWAP_LOOPS("first") " Build with @.",
		[SOURCE_RUST] = SWAP_LOOPS("last"),
		[SOURCE_GO] = SWAP_LOOPS("last"),
	},

	[STEP_BOUND_BY_MEMORY] = IN_ANY("No flag will help: it waits for memory. Only moving fewer bytes would, as by merging loops or using single precision."),
	[STEP_RECURRENCE] = IN_ANY("Vectors cannot help: each pass needs the result of the one before. Only working on several independent series at once would."),
	[STEP_CALLEE_WITH_STATE] = IN_ANY("No flag will help while its loop also calls a function that changes memory, as rand() does. Those calls would need a loop of their own."),
	[STEP_BRANCHES] = IN_ANY("No flag is likely to help: a branch on its data keeps the compiler from using vectors."),
	[STEP_INDEXED_STORES] = IN_ANY("No flag will help: indexed stores may hit the same place, so the compiler cannot use vectors."),
	[STEP_BRANCHES_AND_INDEXED_STORES] = IN_ANY("No flag will help: a branch on its data, and indexed stores that may hit the same place, keep the compiler from using vectors."),
	[STEP_INDEXED_LOADS] = IN_ANY("No flag is likely to help: it loads by index, which vectors do no faster."),
	[STEP_SHORT_LOOP] = IN_ANY("No flag is likely to help: its inner loop is too short to fill a vector."),
};

bool next_step_has_words(const struct next_step *next)
{
	return words[next->step][next->language];
}

void next_step_word(const struct next_step *next, const struct vector_unit *unit, char *text,
		    size_t size)
{
	const char *template = next->own_words ?: words[next->step][next->language];
	const char *mark = next->own_words ? NULL : strchr(template, FLAGS_MARK);
	const char *caution = next->is_untested ? UNTESTED : "";
	bool needs_root_flag = next->checks_root && !strstr(template, "-fno-math-errno");

	if (mark)
		snprintf(text, size, "%s%.*s-O3%s%s%s%s", caution, (int)(mark - template), template,
			 next->lacks_cpu_flags ? " " : "", next->lacks_cpu_flags ? unit->flags : "",
			 needs_root_flag ? " -fno-math-errno" : "", mark + 1);
	else
		snprintf(text, size, "%s%s", caution, template);
}
