/* sveloop nan|inactive-nan: multiplies SVE vectors whose lanes above the NEON part are NaN, with a
 * predicate that takes only those lanes or only the others. It ends after ten minutes. */
#include <string.h>
#include <unistd.h>

int main(int argc, char *argv[])
{
	long sick = argc > 1 && strcmp(argv[1], "nan") == 0;

	alarm(600);
	__asm__ volatile(".arch_extension sve\n"
			 "ptrue p1.s, vl4\n"
			 "ptrue p2.s\n"
			 "mov z0.s, #0x7fc00000\n"
			 "fmov z0.s, p1/m, #1.0\n"
			 "mov z1.d, z0.d\n"
			 "mov p0.b, p1.b\n"
			 "cbz %0, 1f\n"
			 "not p0.b, p2/z, p1.b\n"
			 "1: .rept 8\n"
			 "fmul z0.s, p0/m, z0.s, z1.s\n"
			 ".endr\n"
			 "b 1b\n" ::"r"(sick));
	return 0;
}
