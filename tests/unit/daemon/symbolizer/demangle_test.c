#include "daemon/symbolizer/demangle.h"
#include "daemon/symbolizer/jit_names.h"
#include "tests/unit/unit.h"

static const char *name_of(const char *symbol, const char *file)
{
	static char name[192];

	demangle(symbol, file, name, sizeof(name));
	return name;
}

START_TEST(symbols_become_what_their_authors_wrote)
{
	static const char *const cases[][2] = {
		{ "sgemm_kernel_ZEN", "sgemm_kernel_ZEN" },
		{ "dgemm_", "dgemm_" },
		{ "exp@@GLIBC_2.29", "exp" },
		{ "solve.constprop.0.isra.0", "solve" },
		{ "main._omp_fn.1", "main" },
		{ "_ZNSt6vectorIdSaIdEE9push_backERKd.cold", "std::vector::push_back" },
		{ "_ZN2at6native12_GLOBAL__N_14gemmIfEEvPT_", "at::native::gemm" },
		{ "_ZNK1AIiEclEv", "A::operator()" },
		{ "_ZN1AIiEixEi", "A::operator[]" },
		{ "_ZN1AIiEptEv", "A::operator->" },
		{ "_ZlsIiEv1AIT_Ei", "operator<<" },
		{ "_ZN1A4nameB5cxx11Ev", "A::name" },
		{ "_ZZNK1A3runEiENKUllE_clEl", "A::run::{lambda#1}::operator()" },
		{ "_ZN4core3ptr13drop_in_place17h0123456789abcdefE", "core::ptr::drop_in_place" },
		{ "_ZN47_$LT$sim..Grid$LT$T$GT$$u20$as$u20$sim..Run$GT$4step17h0123456789abcdefE",
		  "sim::Grid::step" },
		{ "_RINvCs1234_3sim5relaxdE", "sim::relax" },
		{ "__heat_MOD_relax._omp_fn.0", "heat::relax" },
		{ "_QMheatPrelax", "heat::relax" },
		{ "MAIN__", "MAIN" },
		{ "_Z", "_Z" },
		{ "", "" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		ck_assert_str_eq(name_of(cases[i][0], ""), cases[i][1]);
	ck_assert_str_eq(name_of("relax_", "/src/heat.F90"), "relax");
}
END_TEST

START_TEST(long_symbol_is_shortened_before_it_is_cut)
{
	char symbol[4096], *end = stpcpy(symbol, "_ZN6kernelI");

	for (int i = 0; i < 300; i++)
		end = stpcpy(end, "8argument");
	stpcpy(end, "E3runEv");
	ck_assert_str_eq(name_of(symbol, ""), "kernel::run");
}
END_TEST

/* Each argument is a template of the one before, twice. */
START_TEST(symbol_that_expands_exponentially_is_given_up_on)
{
	char symbol[1024], *end = stpcpy(symbol, "_Z1fI1AIiiE");

	for (const char *last = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *last; last++)
		end += sprintf(end, "S0_IS%c_S%c_E", *last, *last);
	stpcpy(end, "Evv");
	ck_assert_str_eq(name_of(symbol, ""), "f");
}
END_TEST

START_TEST(jit_symbols_are_in_the_words_of_their_language)
{
	static const char *const names[][2] = {
		{ "julia_advance!_128", "advance!" },
		{ "julia_exec_options_64468.2", "exec_options" },
		{ "jfptr_xoshiro_bulk_simd_135", "xoshiro_bulk_simd" },
		{ "_ZN8__main__4stepB2v1B6c8tJTIE5ArrayIdLi1E1C7mutable7alignedE", "step" },
		{ "_ZN7cpython7physics11my_add_3d_3eB3v12B2c8E", NULL },
		{ "cfunc._ZN7physics12my_add_3d_3eB3v12B2c8E", "physics.my_add_3d_3e" },
		{ "_ZN7cpython8__main__5outer12_3clocals_3e9st_c3_a9pB2v1E",
		  "outer.<locals>.stép" },
		{ "_ZN13_3cdynamic_3e36__numba_parfor_gufunc_0x7fb30bbbff20B3v10E",
		  "<parallel loop>" },
		{ "_ZN3xla3runEv", NULL },
		{ "_ZN99999999999999999999x", NULL },
		{ "julia_set", NULL },
	};

	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		char name[64];

		ck_assert_pstr_eq(jit_demangle(names[i][0], name, sizeof(name)) ? name : NULL,
				  names[i][1]);
	}
}
END_TEST

UNIT_SUITE("demangle", jit_symbols_are_in_the_words_of_their_language,
	   symbols_become_what_their_authors_wrote, long_symbol_is_shortened_before_it_is_cut,
	   symbol_that_expands_exponentially_is_given_up_on)
