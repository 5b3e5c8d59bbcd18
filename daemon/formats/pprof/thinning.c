#include "daemon/formats/pprof/thinning.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int by_owner(const struct profile_row *a, const struct profile_row *b)
{
	return ORDER(a->workload, b->workload) ?: ORDER(a->pid, b->pid);
}

static int by_labels(const struct profile_row *a, const struct profile_row *b)
{
	return by_owner(a, b) ?: ORDER(a->class, b->class) ?: ORDER(a->width, b->width);
}

static int by_labels_and_stack(const void *left, const void *right)
{
	const struct profile_row *a = left, *b = right;

	return by_labels(a, b) ?: ORDER(a->node, b->node);
}

static void row_add(struct profile_row *sum, const struct profile_row *term)
{
	sum->samples += term->samples;
	sum->ns += term->ns;
}

static size_t merge_equal(struct profile_row rows[], size_t count)
{
	size_t kept = 0;

	qsort(rows, count, sizeof(*rows), by_labels_and_stack);
	for (size_t i = 0; i < count; i++)
		if (kept > 0 && by_labels_and_stack(&rows[kept - 1], &rows[i]) == 0)
			row_add(&rows[kept - 1], &rows[i]);
		else
			rows[kept++] = rows[i];
	return kept;
}

/* One workload's or process's part of the sorted rows. */
struct run {
	struct profile_row *rows;
	size_t count;
	size_t label_sets;
	uint64_t ns;
};

static int heavier_first(const void *left, const void *right)
{
	return ORDER(((const struct run *)right)->ns, ((const struct run *)left)->ns);
}

static bool unname_lightest(struct profile_row rows[], size_t count, size_t most)
{
	CLEANUP(freep) struct run *runs = calloc(count + 1, sizeof(*runs));
	size_t run_count = 0, label_sets = (size_t)CLASS_COUNT * WIDTH_COUNT; /* Of the nameless. */

	for (size_t i = 0; runs && i < count; i++) {
		if (i == 0 || by_owner(&rows[i], &rows[i - 1]) != 0)
			runs[run_count++].rows = &rows[i];

		struct run *run = &runs[run_count - 1];
		run->label_sets += run->count++ == 0 || by_labels(&rows[i], &rows[i - 1]) != 0;
		run->ns += rows[i].ns;
	}
	if (!runs)
		return false;

	qsort(runs, run_count, sizeof(*runs), heavier_first);
	for (const struct run *run = runs; run < runs + run_count; run++) {
		label_sets += run->label_sets;
		for (size_t i = 0; label_sets > most && i < run->count; i++)
			run->rows[i].workload = run->rows[i].pid = 0;
	}
	return true;
}

struct profile_row *rows_merge(const struct profile *profile, size_t most, size_t *ret_count)
{
	CLEANUP(freep) struct profile_row *rows = calloc(profile->row_count + 1, sizeof(*rows));
	if (!rows)
		return NULL;

	for (size_t i = 0; i < profile->row_count; i++) {
		rows[i] = profile->rows[i];
		if (!profile->by_process)
			rows[i].pid = 0;
	}
	size_t count = merge_equal(rows, profile->row_count);
	if (count > most) {
		if (!unname_lightest(rows, count, most))
			return NULL;
		count = merge_equal(rows, count);
	}
	*ret_count = count;
	return MOVE(rows);
}

size_t rows_thin(struct profile_row rows[], size_t count, uint64_t quantum_ns)
{
	struct profile_row *pool = NULL;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		const struct profile_row row = rows[i];
		bool is_light = row.ns < quantum_ns;

		if (is_light && pool && pool->ns < quantum_ns && by_labels(pool, &row) == 0) {
			if (pool->ns <= quantum_ns / 2)
				pool->node = row.node;
			row_add(pool, &row);
			continue;
		}
		if (is_light)
			pool = &rows[kept];
		rows[kept++] = row;
	}
	return kept;
}
