/* Keeps the tables in docs/metrics.md equal to the metric table. With VECMOND_UPDATE_DOCS set, it
 * rewrites them. Each follows the heading of its section and that section's own prose. */
#include "tests/unit/unit.h"

#include "daemon/formats/metrics/metrics.h"

#include <vecmond/event_names.h>
#include <vecmond/file.h>

#include <limits.h>

#define TABLE_HEAD "| Name | Type | Labels | Meaning |\n| --- | --- | --- | --- |\n"

static void print_row(FILE *page, const struct metric *metric)
{
	fprintf(page, "| `%s` | %s | ", metric->name,
		metric->type == METRIC_COUNTER ? "counter" : "gauge");
	for (const char *label = metric->labels; *label; label += *label == ' ') {
		int length = (int)strcspn(label, " ");

		fprintf(page, "%s`%.*s`", label == metric->labels ? "" : ", ", length, label);
		label += length;
	}
	fprintf(page, " | %s |\n", metric->help);
}

static void print_derived_rows(FILE *page)
{
	struct derived_metric derived;

	for (size_t i = 0; i < event_name_count; i++) {
		if (metric_for_event(&event_names[i]))
			continue;
		metric_derive(&event_names[i], &derived);
		print_row(page, &derived.metric);
	}
}

/* Copies the page up to the rows of a section's table, and returns what follows those rows. */
static const char *copy_to_rows(FILE *page, const char *old, const char *section)
{
	char heading[64];

	snprintf(heading, sizeof(heading), "\n## %s\n", section);
	const char *found = strstr(old, heading);
	ck_assert_msg(found, "no heading \"%s\"", section);
	found = strstr(found, TABLE_HEAD);
	ck_assert_msg(found, "no table under \"%s\"", section);

	found += strlen(TABLE_HEAD);
	fwrite(old, 1, (size_t)(found - old), page);
	while (*found == '|')
		found = strchr(found, '\n') + 1;
	return found;
}

START_TEST(reference_page_lists_the_metric_table)
{
	CLEANUP(freep) char *old = NULL;
	CLEANUP(freep) char *current = NULL;
	char path[PATH_MAX];
	size_t size;

	snprintf(path, sizeof(path), "%s/docs/metrics.md", unit_source_folder());
	ck_assert_int_eq(file_read(path, 1 << 20, &old, NULL), 0);

	FILE *page = open_memstream(&current, &size);
	const char *rest = old;
	for (size_t i = 0; i < metric_count; i++) {
		if (metric_table[i].section)
			rest = copy_to_rows(page, rest, metric_table[i].section);
		if (metric_table[i].style == STYLE_NAMED)
			print_derived_rows(page);
		print_row(page, &metric_table[i]);
	}
	fputs(rest, page);
	fclose(page);

	if (getenv("VECMOND_UPDATE_DOCS")) {
		CLEANUP(fclosep) FILE *file = fopen(path, "we");
		ck_assert_ptr_nonnull(file);
		fputs(current, file);
		return;
	}
	ck_assert_msg(strcmp(old, current) == 0,
		      "docs/metrics.md is out of date: run this test with VECMOND_UPDATE_DOCS=1");
}
END_TEST

UNIT_SUITE("reference", reference_page_lists_the_metric_table)
