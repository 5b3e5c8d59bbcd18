#include "daemon/profiles/vector_unit.h"

#include <vecmond/event_table.h>
#include <vecmond/host.h>

#include <sys/prctl.h>

static const struct vector_unit avx2 = { 256, true, BUILT_FOR_AVX2, "-march=x86-64-v3", true, 256 };

/* Zen 4 runs a 512-bit instruction as two halves, so wider code would gain nothing. */
struct vector_unit vector_unit_with_avx512(double peak)
{
	if (peak > 0 && peak <= AVX2_PEAK)
		return avx2;
	return (struct vector_unit){
		512, true, BUILT_FOR_AVX512, "-march=x86-64-v4 -mprefer-vector-width=512", true, 512
	};
}

#ifdef __x86_64__

struct peak_search {
	struct host *host;
	double peak;
};

static int take_peak(void *context, const struct event_table *table,
		     const struct table_model *model)
{
	struct peak_search *search = context;

	(void)table;
	if (search->peak == 0 && table_model_fits(model, host_identity(search->host), NULL))
		search->peak = model->peak.f64;
	return 0;
}

static double table_peak(void)
{
	static struct peak_search search = { .peak = -1 };
	struct problem ignored; /* The counters report a table that cannot be read. */

	if (search.peak >= 0)
		return search.peak;
	search.peak = 0;
	if (host_new("", &search.host) < 0)
		return search.peak;
	if (host_identity(search.host)->one_avx512_unit)
		search.peak = AVX2_PEAK;
	else
		event_tables_visit(NULL, take_peak, &search, &ignored);
	host_free(MOVE(search.host));
	return search.peak;
}

static struct vector_unit unit_by_features(void)
{
	if (__builtin_cpu_supports("avx512vl"))
		return vector_unit_with_avx512(table_peak());
	if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
		return avx2;
	if (__builtin_cpu_supports("avx"))
		return (struct vector_unit){ 256, false, BUILT_FOR_AVX, "-mavx", true, 128 };
	return (struct vector_unit){ 128, false, BUILT_FOR_SSE, "-march=native", false, 128 };
}

/* Intel's cores take twice as long to divide 256 bits as 128. Those of Zen 2 and later do not. */
struct vector_unit vector_unit_here(void)
{
	struct vector_unit unit = unit_by_features();

	if (!__builtin_cpu_is("amd"))
		unit.divider_bits = 128;
	return unit;
}

#else

struct vector_unit vector_unit_here(void)
{
	static unsigned bits;

	if (bits == 0) {
		int sve = prctl(PR_SVE_GET_VL);

		bits = sve < 0 ? 128 : 8 * ((unsigned)sve & PR_SVE_VL_LEN_MASK);
	}
	/* 128 bits with FMA have the peak of 256 without. */
	return (struct vector_unit){
		bits, true, bits > 128 ? BUILT_FOR_AVX2 : BUILT_FOR_AVX, "-mcpu=native", false, 128
	};
}

#endif
