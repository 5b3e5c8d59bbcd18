#include "daemon/resolver/script.h"
#include "tests/unit/unit.h"

#include <errno.h>

static bool is_file(const struct invocation *invocation, const char *path)
{
	(void)invocation;
	return strcmp(path, "/usr/bin/torchrun") == 0;
}

/* Words are separated by spaces, and the first is also the executable. */
static struct invocation invocation_of(const char *line)
{
	static char words[256];

	snprintf(words, sizeof(words), "%s", line);
	for (char *space = words; (space = strchr(space, ' '));)
		*space++ = '\0';
	return (struct invocation){ words,   "/srv/shop/releases/41",
				    words,   strlen(line) + 1,
				    is_file, -1 };
}

static uint64_t hash_of(const char *line)
{
	struct invocation invocation = invocation_of(line);
	uint64_t hash = 0;

	ck_assert_msg(script_hash(&invocation, &hash) == 1, "%s has no program", line);
	return hash;
}

START_TEST(interpreters_tell_their_programs_apart)
{
	/* The first two are one program, and the third is another. */
	static const char *const cases[][3] = {
		{ "/usr/bin/python3.11 /srv/v1/fit.py 1",
		  "python3 -u -W ignore /srv/v2/fit.py -c 2", "python3 plot.py 1" },
		{ "python3 -m fit a", "python3 -umfit b", "python3 -m plot a" },
		{ "python3 -c fit() a", "python3 -Bc fit()", "python3 -c plot() a" },
		{ "python3 main.py", "python3 /srv/shop/releases/42/src/main.py",
		  "python3 /srv/mail/releases/41/main.py" },
		{ "perl5.36.0 -Mbigint a.pl", "perl -I lib -w a.pl x", "perl -Mbigint b.pl" },
		{ "perl -lne a -e b", "perl -ne a file", "perl -lne b" },
		{ "perl -e a -e b", "perl -w -e a -e b file", "perl -e a -e c" },
		{ "ruby3.1 -r json a.rb", "ruby -rset a.rb x", "ruby -r json b.rb" },
		{ "node --require hook a.js", "node --stack-size=9 a.js",
		  "node --require hook b.js" },
		{ "deno run a.ts", "deno run -A a.ts", "deno run b.ts" },
		{ "java -Xmx1g -jar /v1/shop-1.4.jar", "java -jar shop-2.0-RC1.jar x",
		  "java -Xmx1g -jar /v1/mail-1.4.jar" },
		{ "java -cp a.jar org.A", "java @options -cp b.jar org.A x",
		  "java -cp a.jar org.B" },
		{ "lua5.4 -l m a.lua", "luajit-2.1.0-beta3 a.lua x", "lua5.4 -l m b.lua" },
		{ "R --no-echo --file=a.R --args x", "R -f a.R",
		  "R --no-echo --file=b.R --args x" },
		{ "julia -t 4 a.jl", "julia --project=. a.jl x", "julia -t 4 b.jl" },
		{ "php8.2 -d a=1 a.php", "php -f a.php x", "php8.2 -d a=1 b.php" },
		{ "bash -o errexit a.sh", "dash a.sh x", "bash -o errexit b.sh" },
		{ "bash -ce fit", "sh -c -e fit name", "bash -ce plot" },
		{ "gawk -v x=1 {a} one", "gawk {a} two", "gawk -v x=1 {b} one" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		ck_assert_msg(hash_of(cases[i][0]) == hash_of(cases[i][1]), "%s", cases[i][1]);
		ck_assert_msg(hash_of(cases[i][0]) != hash_of(cases[i][2]), "%s", cases[i][2]);
	}
}
END_TEST

START_TEST(program_without_a_name_is_unknown)
{
	static const char *const cases[] = {
		"python3",   "python3 - a.py", "python3 -c",	  "python3 -m ipykernel_launcher",
		"python3  ", "R --args a.R",   "bash /dev/fd/63", "php-fpm8.2 pool",
	};
	uint64_t hash = 0;

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct invocation invocation = invocation_of(cases[i]);
		ck_assert_msg(script_hash(&invocation, &hash) == -ENODATA, "%s", cases[i]);
	}
	struct invocation compiled = invocation_of("/usr/bin/sha256sum a.py");
	ck_assert_int_eq(script_hash(&compiled, &hash), 0);
	ck_assert_uint_eq(hash, 0);
}
END_TEST

static uint16_t arguments_of(const char *line)
{
	struct invocation invocation = invocation_of(line);

	return arguments_hash(&invocation);
}

START_TEST(arguments_differ_except_in_long_numbers)
{
	ck_assert_uint_eq(arguments_of("a --port 8080 job-20261225"),
			  arguments_of("b --port 9090 job-1000"));
	ck_assert_uint_ne(arguments_of("a speed sha256"), arguments_of("a speed sha512"));
	ck_assert_uint_ne(arguments_of("a b c"), arguments_of("a bc"));
}
END_TEST

START_TEST(stored_hashes_do_not_change)
{
	/* FNV-1a of the name, and of the arguments each with its NUL, folded. */
	ck_assert_uint_eq(hash_of("python3 /srv/fit.py"), UINT64_C(0xbc97f6df7657b221));
	ck_assert_uint_eq(arguments_of("openssl speed rsa"), 0x7799);
}
END_TEST

START_TEST(script_is_a_file_or_module_and_never_text_or_an_argument)
{
	static const char *const cases[][2] = {
		{ "python3 -u /srv/v2/fit.py --key secret", "fit.py" },
		{ "python3 -umfit.main secret", "fit.main" },
		{ "python3 /usr/bin/torchrun secret", "torchrun" },
		{ "java -Xmx1g org.Shop secret", "org.Shop" },
		{ "java -jar /srv/shop-1.4.jar", "shop-1.4.jar" },
		{ "R --no-echo --file=fit.R --args secret", "fit.R" },
		{ "python3 -c secret.py", "" },
		{ "python3 - secret.py", "" },
		{ "sh -ec secret", "" },
		{ "awk {print(secret)} data", "" },
		{ "node --new-option secret a.js", "" },
		{ "solver secret.py", "" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct invocation invocation = invocation_of(cases[i][0]);

		ck_assert_str_eq(script_name(&invocation), cases[i][1]);
	}
}
END_TEST

UNIT_SUITE("script", interpreters_tell_their_programs_apart, program_without_a_name_is_unknown,
	   arguments_differ_except_in_long_numbers, stored_hashes_do_not_change,
	   script_is_a_file_or_module_and_never_text_or_an_argument)
