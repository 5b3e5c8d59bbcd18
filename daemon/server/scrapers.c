#include "daemon/server/scrapers.h"

#include <vecmond/array.h>
#include <vecmond/hash.h>

#include <errno.h>

/* All the metrics whose names start so are counters. */
#define LINE_START "\nvecmond_workload_"

/* After this long without a scrape, Prometheus takes every series to have ended. */
#define AWAY_NS (300 * NS_PER_S)

static void forget(struct scraper *scraper)
{
	free(scraper->series);
	*scraper = (struct scraper){ 0 };
}

void scrapers_forget(struct scrapers *scrapers)
{
	for (size_t i = 0; i < SCRAPERS_MAX; i++)
		forget(&scrapers->known[i]);
}

static struct scraper *place_of(struct scrapers *scrapers, uint64_t id)
{
	struct scraper *oldest = scrapers->known;

	for (struct scraper *each = scrapers->known; each < scrapers->known + SCRAPERS_MAX;
	     each++) {
		if (each->id == id)
			return each;
		if (each->scraped_ns < oldest->scraped_ns)
			oldest = each;
	}
	return oldest;
}

static int compare(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static bool has_seen(const struct scraper *scraper, uint64_t hash)
{
	return scraper->series_count > 0 &&
	       bsearch(&hash, scraper->series, scraper->series_count, sizeof(hash), compare);
}

/* A line is a series, a space and a value. */
struct line {
	const char *start, *value, *end;
};

static bool next_line(struct scrape_text text, struct line *line)
{
	const char *from = line->end ?: text.data, *end = text.data + text.size;
	const char *found = memmem(from, (size_t)(end - from), LINE_START, strlen(LINE_START));
	if (!found)
		return false;

	line->start = found + 1;
	line->end = memchr(line->start, '\n', (size_t)(end - line->start));
	const char *space =
		line->end ? memrchr(line->start, ' ', (size_t)(line->end - line->start)) : NULL;
	line->value = space ? space + 1 : NULL;
	return line->value;
}

static uint64_t hash_of(const struct line *line)
{
	return hash_bytes(HASH_START, line->start, (size_t)(line->value - line->start));
}

static int list_series(struct scrape_text text, struct scraper *scraper)
{
	for (struct line line = { 0 }; next_line(text, &line);) {
		uint64_t *hash = ARRAY_APPEND(scraper->series, scraper->series_count);
		if (!hash)
			return -ENOMEM;
		*hash = hash_of(&line);
	}
	if (scraper->series_count > 0)
		qsort(scraper->series, scraper->series_count, sizeof(*scraper->series), compare);
	return 0;
}

static bool has_new_series(const struct scraper *before, const struct scraper *now)
{
	for (size_t i = 0; i < now->series_count; i++)
		if (!has_seen(before, now->series[i]))
			return true;
	return false;
}

static int copy_with_zeros(const struct scraper *before, struct scrape_text text,
			   struct scrape_text *ret)
{
	char *copy = malloc(text.size), *to = copy;
	const char *from = text.data;

	if (!copy)
		return -ENOMEM;
	for (struct line line = { 0 }; next_line(text, &line);) {
		if (has_seen(before, hash_of(&line)) || line.value == line.end)
			continue;
		to = mempcpy(to, from, (size_t)(line.value - from));
		*to++ = '0';
		from = line.end;
	}
	to = mempcpy(to, from, (size_t)(text.data + text.size - from));
	*ret = (struct scrape_text){ copy, (size_t)(to - copy), text.version };
	return 1;
}

int scrapers_zero_new_series(struct scrapers *scrapers, uint64_t id, uint64_t now_ns,
			     struct scrape_text text, struct scrape_text *ret)
{
	struct scraper *before = place_of(scrapers, id),
		       now = { .id = id, .scraped_ns = now_ns, .version = text.version };
	bool is_regular = before->id == id && now_ns < before->scraped_ns + AWAY_NS;

	if (is_regular && before->version == text.version) {
		before->scraped_ns = now_ns;
		return 0;
	}

	int r = list_series(text, &now);
	if (r == 0 && is_regular && has_new_series(before, &now))
		r = copy_with_zeros(before, text, ret);
	if (r < 0) {
		forget(&now);
		return r;
	}
	forget(before);
	*before = now;
	return r;
}
