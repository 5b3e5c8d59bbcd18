#include "tests/unit/unit.h"

#include <ftw.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>

static SRunner *runner;
static char run_folder[] = "/tmp/vecmond-unit.XXXXXX";
static bool skipping;
static int *skipped; /* Shared with the tests, which are child processes. */

void unit_skip(const char *why)
{
	printf("skipped: %s: %s\n", tcase_name(), why);
	fflush(stdout);
	skipping = true;
}

/* Runs after each test that has not failed. */
static void count_skip(void)
{
	*skipped += TAKE(skipping, false);
}

void unit_register(const char *name, const TTest *const tests[], size_t count)
{
	Suite *suite = suite_create(name);
	TCase *cases = tcase_create(name);

	tcase_set_timeout(cases, 120);
	tcase_add_checked_fixture(cases, NULL, count_skip);
	for (size_t i = 0; i < count; i++)
		tcase_add_test(cases, tests[i]);
	suite_add_tcase(suite, cases);
	if (!runner)
		runner = srunner_create(NULL);
	srunner_add_suite(runner, suite);
}

const char *unit_folder(void)
{
	static char folder[64];

	if (!folder[0]) {
		snprintf(folder, sizeof(folder), "%s/XXXXXX", run_folder);
		ck_assert_ptr_nonnull(mkdtemp(folder));
	}
	return folder;
}

const char *unit_write(const char *relative_path, const char *text)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", unit_folder(), relative_path);
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}

	CLEANUP(fclosep) FILE *file = fopen(path, "we");
	ck_assert_ptr_nonnull(file);
	fputs(text, file);
	return path;
}

const char *unit_source_folder(void)
{
	const char *folder = getenv("srcdir");

	return folder ? folder : ".";
}

uint64_t unit_random(uint64_t *state)
{
	/* SplitMix64, by Steele, Lea and Flood. */
	uint64_t z = *state += UINT64_C(0x9e3779b97f4a7c15);

	z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
	return z ^ (z >> 31);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
	(void)info, (void)type, (void)walk;
	return remove(path);
}

/* Check's own report knows no skips, so it serves only to list the failures. */
static bool report(void)
{
	int run = srunner_ntests_run(runner), failed = srunner_ntests_failed(runner);

	if (failed)
		srunner_print(runner, CK_NORMAL);
	printf("Checks: %d, Passed: %d, Skipped: %d, Failures: %d\n", run, run - failed - *skipped,
	       *skipped, failed);
	return run > 0 && failed == 0;
}

int main(void)
{
	skipped = mmap(NULL, sizeof(*skipped), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	if (skipped == MAP_FAILED || !mkdtemp(run_folder)) {
		perror(run_folder);
		return EXIT_FAILURE;
	}

	srunner_run_all(runner, CK_SILENT);
	bool passed = report();

	srunner_free(runner);
	nftw(run_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
