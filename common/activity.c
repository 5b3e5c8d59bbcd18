#include <vecmond/activity.h>

const char *const activity_names[ACTIVITY_COUNT] = {
	[ACTIVITY_VECTOR] = "vector",	      [ACTIVITY_OTHER] = "other",
	[ACTIVITY_WAITING] = "waiting",	      [ACTIVITY_KERNEL] = "kernel",
	[ACTIVITY_UNOBSERVED] = "unobserved",
};

void activity_time_add(struct activity_time *sum, const struct activity_time *term)
{
	for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
		sum->ns[activity] += term->ns[activity];
}

uint64_t activity_time_total(const struct activity_time *time)
{
	uint64_t ns = 0;

	for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
		ns += time->ns[activity];
	return ns;
}

enum activity activity_time_largest(const struct activity_time *time)
{
	enum activity largest = 0;

	for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
		if (time->ns[activity] > time->ns[largest])
			largest = activity;
	return largest;
}

void hot_functions_insert(struct hot_functions *list, const struct hot_function *function)
{
	size_t at = list->count;

	for (; at > 0 && list->items[at - 1].time_share < function->time_share; at--)
		if (at < HOT_FUNCTIONS_MAX)
			list->items[at] = list->items[at - 1];
	if (at < HOT_FUNCTIONS_MAX)
		list->items[at] = *function;
	list->count = MIN(list->count + 1, HOT_FUNCTIONS_MAX);
}

static bool same_function(const struct frame *a, const struct frame *b)
{
	return a->object == b->object && a->function == b->function && a->offset == b->offset;
}

/* The one with more time describes the sum, and the other fills in what it lacks. */
static struct hot_function combine(const struct hot_function *a, const struct hot_function *b)
{
	const struct hot_function *lesser = a->time_share < b->time_share ? a : b;
	struct hot_function sum = *(lesser == a ? b : a);

	sum.time_share += lesser->time_share;
	if (!frame_is_known(&sum.caller))
		sum.caller = lesser->caller;
	if (sum.bound == BOUND_UNKNOWN)
		sum.bound = lesser->bound;
	if (sum.flops_per_byte == 0)
		sum.flops_per_byte = lesser->flops_per_byte;
	if (sum.flops_per_cpu_second == 0)
		sum.flops_per_cpu_second = lesser->flops_per_cpu_second;
	else if (lesser->flops_per_cpu_second > 0 && sum.time_share > 0)
		sum.flops_per_cpu_second +=
			(lesser->flops_per_cpu_second - sum.flops_per_cpu_second) *
			lesser->time_share / sum.time_share;
	return sum;
}

static void add_weighted(struct hot_function all[], size_t *count,
			 const struct hot_functions *terms, double weight)
{
	for (size_t i = 0; i < terms->count; i++) {
		struct hot_function term = terms->items[i];
		size_t at = 0;

		term.time_share *= weight;
		while (at < *count && !same_function(&all[at].frame, &term.frame))
			at++;
		all[at] = at < *count ? combine(&all[at], &term) : term;
		*count = MAX(*count, at + 1);
	}
}

void hot_functions_add(struct hot_functions *sum, uint64_t sum_ns, const struct hot_functions *term,
		       uint64_t term_ns)
{
	struct hot_function all[2 * HOT_FUNCTIONS_MAX];
	size_t count = 0;

	if (term_ns == 0)
		return;

	double weight = (double)term_ns / (double)(sum_ns + term_ns);
	add_weighted(all, &count, sum, 1 - weight);
	add_weighted(all, &count, term, weight);
	sum->count = 0;
	for (size_t i = 0; i < count; i++)
		hot_functions_insert(sum, &all[i]);
}
