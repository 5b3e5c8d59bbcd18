/* The table of processes: its order, its filter and its lines. */
#include "daemon/commands/top/text.h"

#include <vecmond/text.h>

#include <math.h>
#include <string.h>
#include <unistr.h>
#include <uniwidth.h>

#define FIXED_COLUMNS 64 /* All but the names. */
#define NAME_COLUMNS_MIN 8
#define NAME_SIZE 256

const char *const top_sort_names[SORT_COUNT] = {
	[SORT_VECTOR] = "vector",   [SORT_CPUS] = "cpus",	  [SORT_VERDICT] = "verdict",
	[SORT_COMMAND] = "command", [SORT_WORKLOAD] = "workload", [SORT_PID] = "pid",
};

static const char *const titles[NAME_COUNT] = {
	[NAME_COMMAND] = "COMMAND", [NAME_WORKLOAD] = "WORKLOAD", [NAME_FINDINGS] = "FINDINGS",
	[NAME_USER] = "USER",	    [NAME_JOB] = "JOB",		  [NAME_SCRIPT] = "SCRIPT",
};

struct names {
	char text[NAME_COUNT][NAME_SIZE];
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

/* Only a process has a verdict. */
const char *top_row_verdict(const struct top_row *row)
{
	if (row->exited)
		return "exited";
	if (row->verdict != VERDICT_UNKNOWN)
		return row->verdict == VERDICT_SICK ? "SICK" : "no fault";
	if (row->silenced)
		return "muted";
	return row->owner.pid ? "unjudged" : "-";
}

static void name_row(const struct top_model *model, const struct top_row *row, struct names *ret)
{
	const struct owner *owner = &row->owner;
	char kinds[96] = "";

	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (row->kinds & 1u << kind)
			TEXT_FORMAT(kinds, "%s%s%s", kinds, kinds[0] ? "," : "", kind_names[kind]);

	const char *const texts[NAME_COUNT] = {
		[NAME_COMMAND] = owner->command,
		[NAME_WORKLOAD] = owner->workload,
		[NAME_FINDINGS] = kinds,
		[NAME_USER] = string_get(&model->strings, owner->user),
		[NAME_JOB] = string_get(&model->strings, owner->job),
		[NAME_SCRIPT] = string_get(&model->strings, owner->script),
	};
	for (enum top_name name = 0; name < NAME_COUNT; name++)
		TEXT_COPY(ret->text[name], texts[name][0] ? texts[name] : "-");
}

static const char *main_width(const struct top_row *row)
{
	static const char *const words[] = {
		[BAND_512] = "512", [BAND_256] = "256", [BAND_128] = "128", [BAND_SCALAR] = "scalar"
	};
	enum band most = 0;

	for (enum band band = 0; band < ARRAY_LEN(words); band++)
		if (row->band_shares[band] > row->band_shares[most])
			most = band;
	return row->band_shares[most] > 0 ? words[most] : "";
}

bool top_row_matches(const struct top_model *model, const struct top_row *row, const char *filter)
{
	struct names names;
	char rest[64];

	if (!filter[0])
		return true;
	name_row(model, row, &names);
	for (enum top_name name = 0; name < NAME_COUNT; name++)
		if (strcasestr(names.text[name], filter))
			return true;
	TEXT_FORMAT(rest, "%u\n%s\n%s", row->owner.pid, top_row_verdict(row), main_width(row));
	return strcasestr(rest, filter);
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

/* The widest names give way first. What does not fit even then is cut off at the right. */
static void shrink(struct top_layout *layout, int room)
{
	for (;;) {
		int *widest = layout->widths, total = 0;

		for (int *width = layout->widths; width < layout->widths + NAME_COUNT; width++) {
			total += *width;
			widest = *width > *widest ? width : widest;
		}
		if (total <= room || *widest <= NAME_COLUMNS_MIN)
			return;
		--*widest;
	}
}

struct top_layout top_layout_table(const struct top_model *model, int columns)
{
	struct top_layout layout;
	struct names names;
	int used;

	for (enum top_name name = 0; name < NAME_COUNT; name++)
		layout.widths[name] = (int)strlen(titles[name]);
	for (size_t i = 0; i < model->row_count; i++) {
		name_row(model, &model->rows[i], &names);
		for (enum top_name name = 0; name < NAME_COUNT; name++) {
			top_text_fit(names.text[name], WORKLOAD_SIZE, &used);
			layout.widths[name] = MAX(layout.widths[name], used);
		}
	}
	shrink(&layout, columns - FIXED_COLUMNS);
	return layout;
}

/* printf() would pad by bytes. A name that is cut ends in a plus. */
static void fit_name(char target[NAME_SIZE], const char *name, int columns, bool padded)
{
	int used;
	size_t length = top_text_fit(name, columns, &used);
	bool cut = name[length] != '\0';

	if (cut)
		length = top_text_fit(name, columns - 1, &used);
	text_format(target, NAME_SIZE, "%.*s%-*s", (int)length, name, padded ? columns - used : 0,
		    cut ? "+" : "");
}

static void format_line(char line[TOP_LINE_SIZE], struct top_layout layout, const char *pid,
			const struct names *names, const char *figures)
{
	char fitted[NAME_COUNT][NAME_SIZE];

	for (enum top_name name = 0; name < NAME_COUNT; name++)
		fit_name(fitted[name], names->text[name], layout.widths[name],
			 name + 1 < NAME_COUNT);
	text_format(line, TOP_LINE_SIZE, "%7s %s %s %s %s %s %s %s", pid, fitted[NAME_COMMAND],
		    fitted[NAME_WORKLOAD], figures, fitted[NAME_FINDINGS], fitted[NAME_USER],
		    fitted[NAME_JOB], fitted[NAME_SCRIPT]);
}

void top_format_header(char line[TOP_LINE_SIZE], struct top_layout layout)
{
	struct names names;

	for (enum top_name name = 0; name < NAME_COUNT; name++)
		TEXT_COPY(names.text[name], titles[name]);
	format_line(line, layout, "PID", &names,
		    "VERDICT   ~CPUS   ~VEC ~GFLOPS SCAL  128  256  512");
}

void top_format_row(char line[TOP_LINE_SIZE], struct top_layout layout,
		    const struct top_model *model, const struct top_row *row)
{
	const double *shares = row->band_shares;
	double flops = row->cpus * operations_flops_per_cpu_second(&row->operations);
	char pid[12] = "-", gflops[16] = "-", figures[128];
	struct names names;

	if (row->owner.pid)
		TEXT_FORMAT(pid, "%u", row->owner.pid);
	if (!isnan(flops))
		TEXT_FORMAT(gflops, "%.1f", flops / 1e9);
	name_row(model, row, &names);
	TEXT_FORMAT(figures, "%-8s %6.2f %6.2f %7s %3.0f%% %3.0f%% %3.0f%% %3.0f%%",
		    top_row_verdict(row), row->cpus, row->vector_cpus, gflops,
		    100 * shares[BAND_SCALAR], 100 * shares[BAND_128], 100 * shares[BAND_256],
		    100 * shares[BAND_512]);
	format_line(line, layout, pid, &names, figures);
}
