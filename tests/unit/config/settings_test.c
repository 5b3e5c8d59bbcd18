#include "tests/unit/unit.h"

#include <vecmond/settings.h>

#include <errno.h>

#define SETTINGS CLEANUP(settings_freep) struct settings *
#define TEXT CLEANUP(freep) char *

/* Loads a file with this text. The overrides end with NULL. */
static int try_load(const char *text, const char *const overrides[], struct problem *problem,
		    struct settings **ret)
{
	struct settings_origin origin = { unit_write("v.conf", text), overrides, 0 };

	while (overrides[origin.override_count])
		origin.override_count++;
	return settings_load(&origin, problem, ret);
}

static struct settings *load(const char *text, const char *const overrides[])
{
	struct problem problem = { 0 };
	struct settings *settings = NULL;

	ck_assert_msg(try_load(text, overrides, &problem, &settings) == 0, "%s", problem.reason);
	return settings;
}

static void assert_refused(const char *text, const char *const overrides[], const char *reason)
{
	struct problem problem = { 0 };
	struct settings *settings = NULL;

	ck_assert_msg(try_load(text, overrides, &problem, &settings) < 0, "took %.200s", text);
	ck_assert_ptr_null(settings);
	ck_assert_str_has(problem.reason, reason);
}

#define SET(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define NO_SET ((const char *const[]){ NULL })

static char *printed(const char *text)
{
	SETTINGS settings = load(text, NO_SET);
	char *output;
	size_t size;
	FILE *stream = open_memstream(&output, &size);

	settings_print(settings, stream);
	fclose(stream);
	return output;
}

/* head, then the line once for each number below count. */
static char *repeated(const char *head, const char *before, const char *after, unsigned count)
{
	char *output;
	size_t size;
	FILE *stream = open_memstream(&output, &size);

	fputs(head, stream);
	for (unsigned i = 0; i < count; i++)
		fprintf(stream, "%s%u%s", before, i, after);
	fclose(stream);
	return output;
}

START_TEST(empty_file_gives_the_defaults)
{
	SETTINGS s = load("", NO_SET);

	ck_assert_uint_eq(s->http.listen.count, 1);
	ck_assert_str_eq(s->http.listen.items[0], ":9465");
	ck_assert_ptr_null(s->http.tls_key);
	ck_assert_uint_eq(s->counters.interval_ns, NS_PER_S);
	ck_assert(s->counters.cpus.automatic);
	ck_assert_uint_eq(s->sampler.rate_hz, 4);
	ck_assert(s->sampler.budget == 0.005);
	ck_assert(s->findings.thresholds.denormal_warning == 0.1);
	ck_assert(s->findings.denormal_penalty == 0);
	ck_assert_int_eq(s->log_level, 6);
}
END_TEST

static const char clean[] = "[counters]\ninterval = 2s\nself_test = no\ndetail = core\n"
			    "[http]\nlisten = :1, [::1]:2\n[silence a]\nkind = dirty-upper\n";

static const char *const spellings[] = {
	"\xef\xbb\xbf[counters]\r\ninterval = 2s\r\nself_test = no\r\ndetail = core\r\n\r\n"
	"[http]\r\nlisten = :1, [::1]:2\r\n[silence a]\r\nkind = dirty-upper",
	"[counters]\rinterval=2000ms\rself_test=0\rdetail=core\r[http]\rlisten=:1,[::1]:2,\r"
	"[silence.a]\rkind=dirty_upper\r",
	"[COUNTERS]\nInterval = 2 S\nSELF-TEST = Off\nDetail = CORE\n[ Http ]\nlisten = :1 "
	"[::1]:2\n"
	"[Silence \"a\"]\nKind = Dirty-Upper\n",
	"  [counters]\n\tinterval: 1s 1000 ms\n    self_test :\tfalse\n detail:core\n"
	"[http]\n  listen: :1\n  listen: [::1]:2\n[silence a]\n  kind: dirty-upper\n",
	"[counters] # c\ninterval = \"2s\" ; c\nself_test = 'no'# c\ndetail = core\t;c\n; c\n"
	"# caf\xe9\n[http];c\nlisten = \":1\", ':1', \"[::1]:2\" # c\n[counters]\ndetail = core\n"
	"[silence a]\n[silence A]\nkind = \"dirty-upper\"\n",
};

START_TEST(spelling_does_not_change_the_meaning)
{
	TEXT expected = printed(clean);

	ck_assert_str_has(expected, "interval = 2s\n");
	ck_assert_str_has(expected, "listen = :1, [::1]:2\n");
	for (size_t i = 0; i < ARRAY_LEN(spellings); i++) {
		TEXT got = printed(spellings[i]);

		ck_assert_msg(strcmp(got, expected) == 0, "spelling %zu differs", i);
	}
}
END_TEST

static const char *const refusals[][2] = {
	{ "\n\n[counters]\nintervall = 1s",
	  "v.conf:4: unknown key \"intervall\" in [counters]; the nearest is \"interval\"" },
	{ "[http]\r\n\r\nlisten_address = :1", ":3: unknown key \"listen_address\" in [http]; the "
					       "nearest is \"listen\"" },
	{ "[http]\ninterval = 1s", "it belongs in [counters]" },
	{ "[samplr]", ":1: unknown section [samplr]; the nearest is [sampler]" },
	{ "rate = 1", "comes before any [SECTION]" },
	{ "[http\n", ":1: expected [SECTION] or KEY = VALUE" },
	{ "[http]\nlisten\n", ":2: expected [SECTION] or KEY = VALUE" },
	{ "[http] listen = :1", "needs a line of its own" },
	{ "[http a]", "takes no name" },
	{ "[silence]", "needs a name" },
	{ "[silence a]\nworkload =", ":1: [silence a] is empty" },
	{ "[thresholds a]\nmin_samples = 5", "needs a workload, command, user or script" },
	{ "[counters]\ninterval = 1", "with its unit (ms, s, min or h) from 100ms to 1min" },
	{ "[counters]\ninterval = 99ms", "bad interval \"99ms\"" },
	{ "[counters]\ninterval = 1s\ninterval = 2s",
	  ":3: interval already has another value, on line 2" },
	{ "[counters]\ncpus =", "expected auto, or a list" },
	{ "[counters]\ndetail = die", "one of cpu, core, socket, host" },
	{ "[counters]\nevents = cpu/event=1, cycles", "PMU/TERMS/" },
	{ "[sampler]\nbudget = 0.5", "with its % sign from 0.01% to 50%" },
	{ "[sampler]\nbudget = 0,5%", "bad budget" },
	{ "[sampler]\nrate = 1.000", "a whole number of hertz" },
	{ "[sampler]\nrate = -1", "bad rate" },
	{ "[sampler]\nenabled = maybe", "yes or no" },
	{ "[sampler]\ncgroups = system.slice", "as in /proc/PID/cgroup" },
	{ "[limits]\nprocesses = 4294967297", "from 1 to 65536" },
	{ "[http]\nlisten = 9465", "expected :PORT" },
	{ "[http]\nlisten =", ":2: listen needs at least one address" },
	{ "[http]\nallow = 10.0.0.0/33", "such as 10.0.0.0/8" },
	{ "[http]\ntls_key = k", ":2: tls_key needs tls_certificate" },
	{ "[http]\ntls_client_ca = c", "needs tls_certificate and tls_key" },
	{ "[http]\npassword_file = \"a", "needs a closing one" },
	{ "[findings]\ndenormal_critical = 5%", "below denormal_warning, which is 10%" },
	{ "[silence a]\ncommand = \u201cx\u201d", "typographic quote" },
	{ "[silence a]\ncommand = caf\xe9", "not UTF-8" },
	{ "[workloads]\nrewrite = a", "REGEX => NAME" },
	{ "[workloads]\nrewrite = (a => b", "Unmatched" },
	{ "[workloads]\nrewrite = (a) => \\2", "no group 2" },
	{ "[workloads]\nrewrite = (a) => $1", "write \\1 for $1" },
	{ "[workloads]\nrewrite = job\\d+ => a", "a digit is [0-9]" },
	{ "[workloads]\nrewrite = ((a{200}){200}){200} => a", "over 512 parts" },
	{ "[workloads]\nrewrite = a++++++++++++++++++++++++++++++ => a", "over 512 parts" },
};

START_TEST(refusal_names_the_place_and_the_cause)
{
	for (size_t i = 0; i < ARRAY_LEN(refusals); i++)
		assert_refused(refusals[i][0], NO_SET, refusals[i][1]);
	assert_refused("", SET("rate=1"), "--set takes SECTION.KEY=VALUE");
	assert_refused("", SET("sampler.rat=1"), "command line: sampler.rat=1: unknown key");
}
END_TEST

START_TEST(unreadable_files_are_refused_by_name)
{
	struct settings_origin origin = { .path = "/nonexistent.conf" };
	struct problem problem;
	struct settings *settings;

	ck_assert_int_eq(settings_load(&origin, &problem, &settings), -ENOENT);
	ck_assert_str_has(problem.reason, "/nonexistent.conf: No such file");
	origin.path = "/dev/zero";
	ck_assert_int_eq(settings_load(&origin, &problem, &settings), -EFBIG);
	ck_assert_str_has(problem.reason, "larger than 1 MiB");

	origin.path = unit_write("wide.conf", "\xff\xfe[");
	ck_assert_int_eq(truncate(origin.path, 4), 0);
	ck_assert_int_eq(settings_load(&origin, &problem, &settings), -EINVAL);
	ck_assert_str_has(problem.reason, "save it as UTF-8");
}
END_TEST

START_TEST(long_lines_are_read_whole_up_to_each_limit)
{
	TEXT full = repeated("[http]\nallow =", " fd00::", ",", 1024);
	TEXT comment = repeated("# ", "", " = [", 5000);
	TEXT too_many = repeated("[http]\nallow =", " fd00::", ",", 1025);
	TEXT too_long = repeated("[http]\ntls_key = ", "", "/", 2000);
	TEXT silences = repeated("", "[silence s", "]\nkind = nan\n", 257);
	SETTINGS s = load(full, NO_SET);

	ck_assert_str_eq(s->http.allow.items[1023], "fd00::1023");
	settings_free(load(comment, NO_SET));
	assert_refused(too_many, NO_SET, "at most 1024 items");
	assert_refused(too_long, NO_SET, "longer than 4095 bytes");
	assert_refused(silences, NO_SET, ":513: more than 256 [silence] sections");
}
END_TEST

START_TEST(later_sources_win_and_files_add_to_lists)
{
	unit_write("v.conf.d/20-b.conf", "[sampler]\nrate = 3\n[http]\nlisten = :3\nallow =\n");
	unit_write("v.conf.d/10-a.conf", "[sampler]\nrate = 2\n[counters]\nevents = b\n");
	unit_write("v.conf.d/30-c.conf.dpkg-old", "broken");
	unit_write("v.conf.d/.#30-c.conf", "broken");
	const char *text = "[sampler]\nrate = 1\n[http]\nlisten = :1\nallow = ::1\n"
			   "[counters]\nevents = a\n";
	SETTINGS files = load(text, NO_SET);
	SETTINGS set = load(text, SET("sampler.rate=4", "http.listen=:4", "sampler.rate=500",
				      "http.listen=:5,:6"));

	ck_assert_uint_eq(files->sampler.rate_hz, 3);
	ck_assert_uint_eq(files->http.listen.count, 2);
	ck_assert_uint_eq(files->http.allow.count, 0);
	ck_assert_uint_eq(files->counters.events.count, 2);
	ck_assert_uint_eq(set->sampler.rate_hz, 500);
	ck_assert_uint_eq(set->sampler.burst_rate_hz, 500);
	ck_assert_uint_eq(set->http.listen.count, 3);
	ck_assert_str_eq(set->http.listen.items[0], ":4");

	unit_write("v.conf.d/40-d.conf", "rate = 5");
	assert_refused(text, NO_SET, "v.conf.d/40-d.conf:1: \"rate\" comes before any");
}
END_TEST

START_TEST(commas_inside_an_event_do_not_split_it)
{
	SETTINGS s = load("[counters]\nevents = cpu/event=0xc7, umask=0x01/u,r01c7 msr/aperf/\n"
			  "[sampler]\ncgroups = /a,/b/ /\n",
			  NO_SET);

	ck_assert_uint_eq(s->counters.events.count, 3);
	ck_assert_str_eq(s->counters.events.items[0], "cpu/event=0xc7,umask=0x01/u");
	ck_assert_uint_eq(s->sampler.cgroups.count, 3);
	ck_assert_str_eq(s->sampler.cgroups.items[1], "/b");
}
END_TEST

START_TEST(thresholds_inherit_from_findings_wherever_those_are_set)
{
	SETTINGS s = load("[thresholds a]\ncommand = x\nmin_samples = 7\ndenormal_warning = 40%\n"
			  "[findings]\nmin_samples = 8\nmin_eligible = 9\n",
			  SET("findings.resolve_after=1m30s"));
	const struct thresholds *t = &s->findings.overrides[0].thresholds;

	ck_assert_uint_eq(t->min_samples, 7);
	ck_assert_uint_eq(t->min_eligible, 9);
	ck_assert_uint_eq(t->resolve_after_ns, 90 * NS_PER_S);
	ck_assert(t->denormal_critical == 0.4);
	ck_assert(s->findings.thresholds.denormal_critical == 0.25);
}
END_TEST

START_TEST(silences_come_from_files_and_overrides)
{
	SETTINGS s = load("[silence a]\nworkload = \"x ; y\" # c\n",
			  SET("silence.b.service.kind=nan,inf", "silence.a.command=p #1"));
	const struct silence *silences = s->findings.silences;

	ck_assert_uint_eq(s->findings.silence_count, 2);
	ck_assert_str_eq(silences[0].match.workload, "x ; y");
	ck_assert_str_eq(silences[0].match.command, "p #1");
	ck_assert_uint_eq(silences[0].kinds, (1U << KIND_COUNT) - 1);
	ck_assert_str_eq(silences[1].name, "b.service");
	ck_assert_uint_eq(silences[1].kinds, 1U << KIND_NAN | 1U << KIND_INF);
}
END_TEST

START_TEST(state_directory_follows_the_setting_then_the_environment)
{
	unsetenv("STATE_DIRECTORY");
	SETTINGS plain = load("", NO_SET);
	setenv("STATE_DIRECTORY", "/a:/b", 1);
	SETTINGS given = load("", NO_SET);
	SETTINGS set = load("[state]\ndirectory = /c", NO_SET);

	ck_assert_str_eq(plain->state_directory, "/var/lib/vecmond");
	ck_assert_str_eq(given->state_directory, "/a");
	ck_assert_str_eq(set->state_directory, "/c");
}
END_TEST

START_TEST(printed_settings_load_to_the_same)
{
	TEXT first =
		printed("[workloads]\nrewrite = ^/a-([0-9a-f]{64})[]({]=>\\1\nrewrite='b #=>c'\n"
			"[silence s]\ncommand = ' \"x\" ''y'' ; z'\n[sampler]\ncpus = 3,0-1\n"
			"[thresholds t]\nworkload = *\nfallback_ratio = 33.3 %\n"
			"[findings]\ndenormal_penalty = 2.5x\nresolve_after = 1.5s\n");
	TEXT second = printed(first);

	ck_assert_str_has(first, "rewrite = ^/a-([0-9a-f]{64})[]({] => \\1\n");
	ck_assert_str_has(first, "command = \" \"\"x\"\" 'y' ; z\"\n");
	ck_assert_str_has(first, "fallback_ratio = 33.3%\n");
	ck_assert_str_has(first, "resolve_after = 1500ms\n");
	ck_assert_msg(strcmp(first, second) == 0, "the second printing differs");
}
END_TEST

START_TEST(bare_duration_on_a_command_line_is_seconds)
{
	uint64_t ns;

	ck_assert_int_eq(duration_parse("1.5", &ns), 0);
	ck_assert_uint_eq(ns, 1500 * NS_PER_MS);
	ck_assert_int_eq(duration_parse("2 min", &ns), 0);
	ck_assert_uint_eq(ns, 120 * NS_PER_S);
	ck_assert_int_eq(duration_parse("0", &ns), -EINVAL);
	ck_assert_int_eq(duration_parse("", &ns), -EINVAL);
	ck_assert_int_eq(duration_parse("1m30", &ns), -EINVAL);
}
END_TEST

UNIT_SUITE("settings", empty_file_gives_the_defaults, spelling_does_not_change_the_meaning,
	   refusal_names_the_place_and_the_cause, unreadable_files_are_refused_by_name,
	   long_lines_are_read_whole_up_to_each_limit, later_sources_win_and_files_add_to_lists,
	   commas_inside_an_event_do_not_split_it,
	   thresholds_inherit_from_findings_wherever_those_are_set,
	   silences_come_from_files_and_overrides,
	   state_directory_follows_the_setting_then_the_environment,
	   printed_settings_load_to_the_same, bare_duration_on_a_command_line_is_seconds)
