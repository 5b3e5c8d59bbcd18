/* sveloop nan|inactive-nan: multiplies SVE vectors whose lanes above the NEON part are NaN, with a
 * predicate that takes in those lanes or leaves them out. It ends after ten minutes. */
#include <string.h>
#include <unistd.h>

int main(int argc, char *argv[])
{
	long active = argc > 1 && strcmp(argv[1], "nan") == 0 ? 64 : 4;

	alarm(600);
	__asm__ volatile(".arch_extension sve\n"
			 "ptrue p1.s, vl4\n"
			 "fmov z1.s, #1.0\n"
			 "mov z0.s, #-1\n"
			 "mov z0.s, p1/m, z1.s\n"
			 "whilelo p0.s, xzr, %0\n"
			 "1: .rept 8\n"
			 "fmul z0.s, p0/m, z0.s, z1.s\n"
			 ".endr\n"
			 "b 1b\n" ::"r"(active));
	return 0;
}
