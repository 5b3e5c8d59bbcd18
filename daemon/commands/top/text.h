/* The model of `vecmond top` as text, for the screen and for the plain table alike. */
#pragma once

#include "daemon/commands/top/model.h"

#define TOP_LINE_SIZE 1024

/* The orders of the table. Numbers fall and the rest rises, unless it is reversed. */
enum top_sort {
	SORT_VECTOR,
	SORT_CPUS,
	SORT_VERDICT,
	SORT_COMMAND,
	SORT_WORKLOAD,
	SORT_PID,
	SORT_COUNT
};

extern const char *const top_sort_names[SORT_COUNT];

struct top_order {
	enum top_sort sort;
	bool reversed;
};

void top_sort_rows(struct top_model *model, struct top_order order);

/* Whether the row has the text in a name, its pid, its verdict or its main width, ignoring case. */
bool top_row_matches(const struct top_model *model, const struct top_row *row, const char *filter);

/* One word for a row's verdict. */
const char *top_row_verdict(const struct top_row *row);

/* How many bytes of text fit in so many terminal columns. Their width goes in *ret_columns. */
size_t top_text_fit(const char *text, int columns, int *ret_columns);

enum top_name {
	NAME_COMMAND,
	NAME_WORKLOAD,
	NAME_FINDINGS,
	NAME_USER,
	NAME_JOB,
	NAME_SCRIPT,
	NAME_COUNT
};

/* The columns that the names take. */
struct top_layout {
	int widths[NAME_COUNT];
};

/* As wide as the names need, within a line of so many columns. */
struct top_layout top_layout_table(const struct top_model *model, int columns);

/* Each writes one line, without its end. */
void top_format_header(char line[TOP_LINE_SIZE], struct top_layout layout);
void top_format_row(char line[TOP_LINE_SIZE], struct top_layout layout,
		    const struct top_model *model, const struct top_row *row);
void top_format_finding(char line[TOP_LINE_SIZE], const struct top_model *model,
			const struct finding *finding);

/* What the host computes. Empty if that is not known. */
void top_format_arithmetic(char line[TOP_LINE_SIZE], const struct top_model *model);

/* Each prints lines of the form "Label\tText". */
void top_describe_finding(FILE *out, const struct top_model *model, const struct finding *finding);
void top_describe_row(FILE *out, const struct top_model *model, const struct top_row *row);
void top_describe_sources(FILE *out, const struct top_model *model);
