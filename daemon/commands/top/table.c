/* The table of processes: its order, its filter and its lines. */
#include "daemon/commands/top/text.h"

#include <vecmond/text.h>

#include <string.h>
#include <unistr.h>
#include <uniwidth.h>

#define FIXED_COLUMNS 62 /* All but the names, with room for one kind of finding. */
#define NAME_COLUMNS_MIN 8

const char *const top_sort_names[SORT_COUNT] = {
	[SORT_VECTOR] = "vector",   [SORT_CPUS] = "cpus",	  [SORT_VERDICT] = "verdict",
	[SORT_COMMAND] = "command", [SORT_WORKLOAD] = "workload", [SORT_PID] = "pid",
};

static int compare_numbers(double a, double b)
{
	return (a > b) - (a < b);
}

static int compare_by(const struct top_row *a, const struct top_row *b, enum top_sort sort)
{
	switch (sort) {
	case SORT_VECTOR:
		return compare_numbers(b->vector_cpus, a->vector_cpus);
	case SORT_CPUS:
		return compare_numbers(b->cpus, a->cpus);
	case SORT_VERDICT:
		return compare_numbers(b->verdict, a->verdict);
	case SORT_COMMAND:
		return strverscmp(a->owner.command, b->owner.command);
	case SORT_WORKLOAD:
		return strverscmp(a->owner.workload, b->owner.workload);
	default:
		return compare_numbers(a->owner.pid, b->owner.pid);
	}
}

static int compare_rows(const void *a, const void *b, void *context)
{
	const struct top_order *order = context;
	int result = compare_by(a, b, order->sort);

	for (enum top_sort sort = 0; sort < SORT_COUNT && result == 0; sort++)
		result = compare_by(a, b, sort);
	return order->reversed ? -result : result;
}

void top_sort_rows(struct top_model *model, struct top_order order)
{
	qsort_r(model->rows, model->row_count, sizeof(*model->rows), compare_rows, &order);
}

/* A workload is never judged, so "too few samples" would be untrue of it. */
static const char *verdict_word(const struct top_row *row)
{
	if (row->exited)
		return "exited";
	if (row->verdict != VERDICT_UNKNOWN)
		return row->verdict == VERDICT_SICK ? "SICK" : "healthy";
	return row->owner.pid ? "too few" : "-";
}

bool top_row_matches(const struct top_row *row, const char *filter)
{
	char text[TOP_LINE_SIZE];

	snprintf(text, sizeof(text), "%u\n%s\n%s\n%s", row->owner.pid, row->owner.command,
		 row->owner.workload, verdict_word(row));
	return strcasestr(text, filter);
}

size_t top_text_fit(const char *text, int columns, int *ret_columns)
{
	const uint8_t *end = (const uint8_t *)text, *next;
	int used = 0;
	ucs4_t c;

	for (; (next = u8_next(&c, end)); end = next) {
		int width = MAX(uc_width(c, "UTF-8"), 0);

		if (used + width > columns)
			break;
		used += width;
	}
	*ret_columns = used;
	return (size_t)((const char *)end - text);
}

struct top_layout top_layout_table(const struct top_model *model, int columns)
{
	struct top_layout layout = { NAME_COLUMNS_MIN, NAME_COLUMNS_MIN };
	int room = columns - FIXED_COLUMNS, used;

	for (size_t i = 0; i < model->row_count; i++) {
		top_text_fit(model->rows[i].owner.command, MAX(room / 2, 15), &used);
		layout.command = MAX(layout.command, used);
	}
	for (size_t i = 0; i < model->row_count; i++) {
		top_text_fit(model->rows[i].owner.workload, room - layout.command, &used);
		layout.workload = MAX(layout.workload, used);
	}
	return layout;
}

/* printf() would pad by bytes. A name that is cut ends in a plus. */
static void format_name(char *target, size_t size, const char *name, int columns)
{
	int used;
	size_t length = top_text_fit(name, columns, &used);
	bool cut = name[length] != '\0';

	if (cut)
		length = top_text_fit(name, columns - 1, &used);
	snprintf(target, size, "%.*s%-*s", (int)length, name, columns - used, cut ? "+" : "");
}

void top_format_header(char line[TOP_LINE_SIZE], struct top_layout layout)
{
	snprintf(line, TOP_LINE_SIZE, "%7s %-*s %-*s %-7s %6s %6s %4s %4s %4s %4s %s", "PID",
		 layout.command, "COMMAND", layout.workload, "WORKLOAD", "VERDICT", "~CPUS", "~VEC",
		 "SCAL", "128", "256", "512", "FINDINGS");
}

void top_format_row(char line[TOP_LINE_SIZE], struct top_layout layout, const struct top_row *row)
{
	char pid[12] = "-", command[2 * COMMAND_SIZE], workload[2 * WORKLOAD_SIZE], kinds[96] = "";
	const double *shares = row->band_shares;

	if (row->owner.pid)
		TEXT_FORMAT(pid, "%u", row->owner.pid);
	format_name(command, sizeof(command), row->owner.command[0] ? row->owner.command : "-",
		    layout.command);
	format_name(workload, sizeof(workload), row->owner.workload, layout.workload);
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (row->kinds & 1u << kind)
			TEXT_FORMAT(kinds, "%s%s%s", kinds, kinds[0] ? "," : "", kind_names[kind]);

	text_format(line, TOP_LINE_SIZE,
		    "%7s %s %s %-7s %6.2f %6.2f %3.0f%% %3.0f%% %3.0f%% %3.0f%% %s", pid, command,
		    workload, verdict_word(row), row->cpus, row->vector_cpus,
		    100 * shares[BAND_SCALAR], 100 * shares[BAND_128], 100 * shares[BAND_256],
		    100 * shares[BAND_512], kinds[0] ? kinds : "-");
}
