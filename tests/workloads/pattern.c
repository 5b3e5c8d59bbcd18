/* pattern steady|churn SECONDS: holds a pattern of the thread's own in every vector and mask
 * register. With churn it also starts threads, forks, executes itself and hops between CPUs. */
#include "tests/workloads/pattern.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SPINS 200000L
#define TEXT_(x) #x
#define TEXT(x) TEXT_(x)
#define EACH_OF_8(line) ".irp n,0,1,2,3,4,5,6,7\n" line "\n.endr\n"
#define EACH_OF_16(line) ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" line "\n.endr\n"
#define EACH_OF_32(line)                                                                           \
	EACH_OF_16(line)                                                                           \
	".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n" line "\n."                      \
	"endr\n"

struct values {
	uint8_t rows[PATTERN_MASK_ROW + 16][256];
	uint32_t control;
};

typedef void holder(const struct values *values, long spins);

/* Each holder is a whole function in assembly, so the compiler keeps nothing in the registers. */
#define HOLDER(name, phase, load)                                                                  \
	holder name##_##phase;                                                                     \
	__asm__(".text\n.balign 16\n" #name "_" #phase ":\n" load SPIN(phase) "ret\n");
#define HOLDERS(name, load)                                                                        \
	HOLDER(name, 0, load)                                                                      \
	HOLDER(name, 1, load)                                                                      \
	HOLDER(name, 2, load)                                                                      \
	HOLDER(name, 3, load)                                                                      \
	static holder *const name[PATTERN_PHASES] = { name##_0, name##_1, name##_2, name##_3 };
#define MARKER(phase) ".quad " TEXT(PATTERN_MARKER) "+" #phase "\n"

#if defined(__x86_64__)
#define SPIN(phase) "ldmxcsr 48*256(%rdi)\n1: jmp 2f\n" MARKER(phase) "2: dec %rsi\njnz 1b\n"
HOLDERS(sse, EACH_OF_16("movups \\n*256(%rdi), %xmm\\n"))
HOLDERS(avx, EACH_OF_16("vmovups \\n*256(%rdi), %ymm\\n"))
HOLDERS(avx512,
	EACH_OF_32("vmovups \\n*256(%rdi), %zmm\\n") EACH_OF_8("kmovq (32+\\n)*256(%rdi), %k\\n"))

static holder *const *widest(void)
{
	if (__builtin_cpu_supports("avx512bw"))
		return avx512;
	return __builtin_cpu_supports("avx") ? avx : sse;
}
#elif defined(__aarch64__)
/* The low halves of v8 to v15 belong to the caller. */
#define KEEP(operation)                                                                            \
	operation " d8, d9, [sp]\n" operation " d10, d11, [sp, 16]\n" operation                    \
		  " d12, d13, [sp, 32]\n" operation " d14, d15, [sp, 48]\n"
#define ENTER "sub sp, sp, 64\n" KEEP("stp")
#define SPIN(phase)                                                                                \
	"ldr w2, [x0, 48*256]\nmsr fpcr, x2\n1: b 2f\n" MARKER(                                    \
		phase) "2: subs x1, x1, 1\nb.ne 1b\n" KEEP("ldp") "add sp, sp, 64\n"
HOLDERS(neon, ENTER EACH_OF_32("ldr q\\n, [x0, \\n*256]"))
HOLDERS(sve,
	".arch_extension sve\n" ENTER "mov x2, x0\n" EACH_OF_32("ldr z\\n, [x2]\nadd x2, x2, 256")
		EACH_OF_16("ldr p\\n, [x2]\nadd x2, x2, 256"))

static holder *const *widest(void)
{
	return getauxval(AT_HWCAP) & HWCAP_SVE ? sve : neon;
}
#endif

static void hop(unsigned step)
{
	cpu_set_t allowed, one;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	do
		step = (step + 1) % CPU_SETSIZE;
	while (!CPU_ISSET(step, &allowed));
	CPU_ZERO(&one);
	CPU_SET(step, &one);
	sched_setaffinity(0, sizeof(one), &one);
	sched_setaffinity(0, sizeof(allowed), &allowed);
}

static void *hold(void *hopping)
{
	struct values values[PATTERN_PHASES];
	uint32_t tid = gettid();

	for (unsigned phase = 0; phase < PATTERN_PHASES; phase++) {
		values[phase].control = pattern_control(tid, phase);
		for (unsigned row = 0; row < PATTERN_MASK_ROW + 16; row++)
			for (unsigned column = 0; column < 64; column++)
				values[phase].rows[row][column] =
					pattern_byte(tid, phase, row, column);
	}
	for (unsigned turn = 0; turn < 64; turn++) {
		widest()[turn % PATTERN_PHASES](&values[turn % PATTERN_PHASES], SPINS);
		if (hopping && turn % 16 == 0)
			hop(sched_getcpu());
	}
	return NULL;
}

static void churn(char *program)
{
	pthread_t thread;
	pid_t child = fork();

	if (child == 0) {
		hold(program);
		execl("/proc/self/exe", program, "steady", "0", NULL);
		_exit(1);
	}
	if (pthread_create(&thread, NULL, hold, program) == 0)
		pthread_join(thread, NULL);
	waitpid(child, NULL, 0);
}

int main(int argc, char *argv[])
{
	if (argc != 3) {
		fputs("Usage: pattern steady|churn SECONDS\n", stderr);
		return 2;
	}

	time_t end = time(NULL) + strtol(argv[2], NULL, 10);

	do {
		if (strcmp(argv[1], "churn") == 0)
			churn(argv[0]);
		hold(NULL);
	} while (time(NULL) < end);
	return 0;
}
