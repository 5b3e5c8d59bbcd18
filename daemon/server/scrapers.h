/* Lets each Prometheus see a workload's counter begin at 0.
 *
 * A workload's series appears once it has some time in it. rate() and increase() count only steps
 * between two scrapes, so they would lose that first value, which for a short job is most of it.
 * A series that a scraper did not get last time therefore reads 0 once. A scraper that is new, or
 * has been away, gets the true values: it has no earlier scrape for them to be a step from. */
#pragma once

#include <vecmond/base.h>

/* Beyond it, the one that has been away longest is forgotten. */
#define SCRAPERS_MAX 8

/* Starts as all zeros. */
struct scrapers {
	struct scraper {
		uint64_t id;
		uint64_t scraped_ns;
		uint64_t version;
		uint64_t *series; /* Hashes of those in its last scrape, in rising order. */
		size_t series_count;
	} known[SCRAPERS_MAX];
};

struct scrape_text {
	char *data;
	size_t size;
	uint64_t version; /* Texts of one version have the same series. */
};

/* Notes what a scraper is sent. If some of those series are new to it, returns 1 and a copy in
 * which they are 0, which the caller frees. Otherwise returns 0, or -ENOMEM. */
int scrapers_zero_new_series(struct scrapers *scrapers, uint64_t id, uint64_t now_ns,
			     struct scrape_text text, struct scrape_text *ret);

void scrapers_forget(struct scrapers *scrapers);
