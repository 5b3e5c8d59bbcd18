#include "daemon/symbolizer/demangle.h"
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

UNIT_SUITE("demangle", symbols_become_what_their_authors_wrote,
	   long_symbol_is_shortened_before_it_is_cut,
	   symbol_that_expands_exponentially_is_given_up_on)
