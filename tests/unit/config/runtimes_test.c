#include "tests/unit/unit.h"

#include <vecmond/runtimes.h>

#include <errno.h>

static struct problem problem;

static int load_file(const char *path)
{
	struct runtime_table *table;

	int r = runtime_table_read(path, &problem, &table);
	if (r == 0)
		runtimes_use(table);
	return r;
}

static int load(const char *text)
{
	return load_file(unit_write("runtimes.conf", text));
}

START_TEST(file_that_was_read_for_a_refused_reload_has_no_effect)
{
	const char *path = unit_write("runtimes.conf", "[site]\ninstalled = /refused/*\n");
	struct runtime_table *table;

	ck_assert_int_eq(runtime_table_read(path, &problem, &table), 0);
	ck_assert(!path_is_installed("/refused/libm.so"));
	runtime_table_free(table);
}
END_TEST

START_TEST(packages_are_installed_and_programs_are_not)
{
	static const char *const installed[] = {
		"/usr/lib/x86_64-linux-gnu/libm.so.6",
		"/home/ada/.venv/lib/python3.12/site-packages/torch/nn.py",
		"/home/ada/.julia/packages/OrdinaryDiffEq/Ab1cD/src/solve.jl",
		"/home/ada/.julia/compiled/v1.12/OrdinaryDiffEq/x_y.so",
		"/opt/julia-1.12/share/julia/stdlib/v1.12/Random/src/Xoshiro.jl",
		"/opt/julia-1.12/lib/julia/sys.so",
		"float.jl",
		"./strings/cstring.jl",
		"/home/ada/R/x86_64-pc-linux-gnu-library/4.4/glmnet/libs/glmnet.so",
		"/opt/R/4.4.1/lib/R/library/stats/libs/stats.so",
		"/srv/fit/renv/library/R-4.4/x86_64-pc-linux-gnu/Rcpp/libs/Rcpp.so",
	};
	static const char *const own[] = {
		"/usr/src/app/train.py",
		"/usr/local/bin/solver",
		"/home/ada/blowup.jl",
		"/home/ada/.julia/dev/Mine/src/Mine.jl",
		"/home/ada/R/model/fit.so",
		"/tmp/RtmpAb/sourceCpp_2.so",
		"",
	};

	for (size_t i = 0; i < ARRAY_LEN(installed); i++)
		ck_assert_msg(path_is_installed(installed[i]), "%s", installed[i]);
	for (size_t i = 0; i < ARRAY_LEN(own); i++)
		ck_assert_msg(!path_is_installed(own[i]), "%s", own[i]);
}
END_TEST

START_TEST(site_adds_to_a_runtime_and_adds_its_own)
{
	ck_assert_int_eq(load("\xef\xbb\xbf[System]\r\nInstalled = /sw/*  /apps/* # ours\r\n\r\n"
			      "[idl]\r\nobjects = libidl*\r\ninterpreter = Yes\r\n"),
			 0);
	ck_assert(path_is_installed("/apps/vasp") && path_is_installed("/usr/bin/env"));
	ck_assert_str_eq(interpreter_of("libidl.so.9")->name, "idl");
	ck_assert_str_eq(interpreter_of("libpython3.12.so.1.0")->frames, "cpython");

	ck_assert_int_eq(load_file("/nonexistent/runtimes.conf"), 0);
	ck_assert(!path_is_installed("/apps/vasp") && !interpreter_of("libidl.so.9"));
}
END_TEST

START_TEST(file_with_an_error_names_its_line_and_changes_nothing)
{
	ck_assert_int_eq(load("[site]\ninstalled = /sw/*\n"), 0);
	ck_assert_int_eq(load("[site]\ninstalled = /apps/*\ninstaled = /x/*\n"), -EINVAL);
	ck_assert_str_has(problem.reason, "runtimes.conf:3: there is no key \"instaled\"");
	ck_assert_int_eq(load("installed = /apps/*\n"), -EINVAL);
	ck_assert_str_has(problem.reason, ":1: a key needs a section");
	ck_assert_int_eq(load("[site]\ninterpreter = maybe\n"), -EINVAL);
	ck_assert(path_is_installed("/sw/vasp") && !path_is_installed("/apps/vasp"));
}
END_TEST

UNIT_SUITE("runtimes", file_that_was_read_for_a_refused_reload_has_no_effect,
	   packages_are_installed_and_programs_are_not, site_adds_to_a_runtime_and_adds_its_own,
	   file_with_an_error_names_its_line_and_changes_nothing)
