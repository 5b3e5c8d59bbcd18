/* Each speed is the best of several short runs, which is the one that nothing disturbed. None uses
 * wide vectors, since those can lower an Intel core's clock for other programs. */
#include "daemon/profiles/core_speeds.h"

#include <emmintrin.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#define RUNS 3
/* Other machines on the host can take two thirds of the bandwidth for a moment. So the first few
 * calls each measure again. */
#define MEASURING_CALLS 8
#define MULTIPLICATIONS 8000
#define CYCLES_TO_MULTIPLY 3 /* For integers, on every Intel core since 2008 and every Zen. */

#define CACHE_LINE_BYTES 64
#define BUFFER_BYTES                                                                               \
	(256 << 10) /* More than any first cache holds, and no more than any second.               \
		     */

/* Of a short burst's rate from main memory, what is left over large arrays, with their page walks.
 */
#define SUSTAINED_SHARE 0.85

/* The last cache is shared, and a virtual machine may be told the sum of several. */
#define LAST_CACHE_BYTES_MAX (16 << 20)

static double measure_clock(void)
{
	uint64_t product = 3, began_ns = clock_ns(CLOCK_MONOTONIC);

	for (unsigned i = 0; i < MULTIPLICATIONS / 8; i++)
		__asm__ volatile(".rept 8\nimul %0, %0\n.endr" : "+r"(product) : : "cc");
	return (double)MULTIPLICATIONS * CYCLES_TO_MULTIPLY /
	       (double)MAX(clock_ns(CLOCK_MONOTONIC) - began_ns, 1);
}

/* One load brings in a whole line. The two halves are read side by side, as loops read arrays. */
static double measure_reading(const char *buffer)
{
	uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);

	for (const char *at = buffer; at < buffer + BUFFER_BYTES / 2; at += 2 * CACHE_LINE_BYTES)
		__asm__ volatile("mov (%0), %%eax\nmov 64(%0), %%eax\n"
				 "mov %c1(%0), %%eax\nmov %c1+64(%0), %%eax"
				 :
				 : "r"(at), "i"(BUFFER_BYTES / 2)
				 : "eax", "memory");
	return (double)BUFFER_BYTES / (double)MAX(clock_ns(CLOCK_MONOTONIC) - began_ns, 1);
}

/* So that a buffer which the daemon can afford comes from main memory. */
static void flush_from_caches(const char *buffer)
{
	for (size_t at = 0; at < BUFFER_BYTES; at += CACHE_LINE_BYTES)
		_mm_clflush(buffer + at);
	_mm_mfence();
}

static void measure(const char *buffer, struct core_speeds *speeds)
{
	double *rates = speeds->bytes_per_ns;

	for (unsigned run = 0; run < RUNS; run++) {
		speeds->cycles_per_ns = fmax(speeds->cycles_per_ns, measure_clock());
		flush_from_caches(buffer);
		rates[MAIN_MEMORY] =
			fmax(rates[MAIN_MEMORY], SUSTAINED_SHARE * measure_reading(buffer));
		measure_reading(buffer);
		rates[SECOND_CACHE] = fmax(rates[SECOND_CACHE], measure_reading(buffer));
	}
	/* Measuring the last cache would take megabytes. It lies about midway. */
	rates[LAST_CACHE] = sqrt(rates[SECOND_CACHE] * rates[MAIN_MEMORY]);
}

static uint64_t cache_bytes(int name, uint64_t usual)
{
	long bytes = sysconf(name);

	return bytes > 0 ? (uint64_t)bytes : usual;
}

const struct core_speeds *core_speeds_here(void)
{
	static struct core_speeds speeds;
	static unsigned calls;

	if (calls == MEASURING_CALLS)
		return &speeds;

	void *buffer = mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (buffer == MAP_FAILED)
		return NULL;

	calls++;
	measure(buffer, &speeds);
	munmap(buffer, BUFFER_BYTES);
	speeds.holds_bytes[FIRST_CACHE] = cache_bytes(_SC_LEVEL1_DCACHE_SIZE, 32 << 10);
	speeds.holds_bytes[SECOND_CACHE] = cache_bytes(_SC_LEVEL2_CACHE_SIZE, 1 << 20);
	speeds.holds_bytes[LAST_CACHE] =
		MIN(cache_bytes(_SC_LEVEL3_CACHE_SIZE, UINT64_MAX), LAST_CACHE_BYTES_MAX);
	return &speeds;
}
