#include "daemon/server/scrapers.h"
#include "tests/unit/unit.h"

#define HEAD "# TYPE vecmond_workload_x counter\n"
#define OLD "vecmond_workload_x_total{workload=\"a 1\"} "
#define NEW "vecmond_workload_x_total{workload=\"b 2\"} "
#define TAIL "vecmond_job_seconds_total{job_id=\"81\"} 60\n# EOF\n"

static struct scrapers scrapers;

/* wanted is NULL for the text as it is. */
static void scrape(uint64_t id, unsigned second, const char *text, const char *wanted)
{
	struct scrape_text sent = { (char *)text, strlen(text), second }, changed;

	int r = scrapers_zero_new_series(&scrapers, id, second * NS_PER_S, sent, &changed);
	ck_assert_int_eq(r, wanted != NULL);
	if (!wanted)
		return;
	ck_assert_uint_eq(changed.size, strlen(wanted));
	ck_assert_mem_eq(changed.data, wanted, changed.size);
	free(changed.data);
}

START_TEST(each_scraper_sees_a_new_series_at_zero_once)
{
	for (uint64_t id = 1; id <= 2; id++)
		scrape(id, 1, HEAD OLD "5\n", NULL);
	for (uint64_t id = 1; id <= 2; id++) {
		scrape(id, 31, HEAD NEW "12.5\n" OLD "7\n" TAIL, HEAD NEW "0\n" OLD "7\n" TAIL);
		scrape(id, 61, HEAD NEW "12.5\n" OLD "9\n" TAIL, NULL);
	}
	scrapers_forget(&scrapers);
}
END_TEST

START_TEST(scraper_that_is_new_or_was_away_gets_the_true_values)
{
	scrape(1, 1, HEAD, NULL);
	scrape(1, 3600, HEAD OLD "900\n", NULL);
	for (uint64_t id = 2; id < (uint64_t)3 * SCRAPERS_MAX; id++)
		scrape(id, 3600 + id, HEAD OLD "900\n" NEW "1\n", NULL);
	scrapers_forget(&scrapers);
}
END_TEST

UNIT_SUITE("scrapers", each_scraper_sees_a_new_series_at_zero_once,
	   scraper_that_is_new_or_was_away_gets_the_true_values)
