#include "daemon/profiles/hot_code.h"

#include "daemon/profiles/waiting.h"
#include "daemon/rules/raw_site.h"

#include <vecmond/text.h>

/* Once there are named functions, unnamed code is listed only with this share of the time. */
#define NOTABLE_SHARE 0.1

/* The rows of the table, and one more for the hottest code that still lacks a row. */
struct rows {
	const struct timed_function *each[TIMED_FUNCTIONS_MAX + 1];
	size_t count;
	struct timed_function unnamed;
};

static const struct spot *hottest_spot(const struct function_times *times, bool vector_only)
{
	const struct spot *hottest = NULL;

	for (size_t i = 0; i < times->spot_count; i++) {
		const struct spot *spot = &times->spots[i];

		if ((!vector_only || class_is_vector(spot->class)) &&
		    (!hottest || spot->ns > hottest->ns))
			hottest = spot;
	}
	return hottest;
}

static void gather_rows(const struct function_times *times, bool vector_only,
			struct string_table *strings, struct rows *ret)
{
	const struct spot *hottest = hottest_spot(times, vector_only);
	struct code_time nearby = { 0 };

	ret->count = 0;
	for (size_t i = 0; i < times->function_count; i++)
		if (!vector_only || class_is_vector(times->functions[i].class))
			ret->each[ret->count++] = &times->functions[i];
	if (!hottest)
		return;
	for (size_t i = 0; i < times->spot_count; i++) {
		if (times->spots[i].address / STRETCH_BYTES != hottest->address / STRETCH_BYTES)
			continue;

		struct code_time time = spot_time(&times->spots[i]);
		code_time_add(&nearby, &time);
	}
	if (times->function_count > 0 &&
	    (double)nearby.ns < NOTABLE_SHARE * (double)times->total.ns)
		return;
	ret->unnamed = function_times_stretch_at(times, hottest, strings);
	ret->unnamed.time = nearby;
	ret->each[ret->count++] = &ret->unnamed;
}

static double share_of(const struct function_times *times, uint64_t ns)
{
	return (double)ns / (double)MAX(times->total.ns, 1);
}

static struct frame frame_of(const struct function_times *times,
			     const struct timed_function *function)
{
	const struct site *site = &function->site;
	const struct timed_file *file = &times->files[function->file];
	uint64_t into_function =
		function->has_bounds ? function->site_address - function->start : 0;

	return (struct frame){
		.offset = site->offset - MIN(site->offset, into_function),
		.function = function->name,
		.file = site->file,
		.line = site->line,
		.object = site->object,
		.language = file->generated ? LANGUAGE_JIT : LANGUAGE_NATIVE,
		.library = function->library,
	};
}

static struct hot_function describe_function(const struct function_times *times,
					     const struct timed_function *function)
{
	struct activity_time activity = waiting_activity_of(times, function);

	return (struct hot_function){
		.frame = frame_of(times, function),
		.time_share = share_of(times, function->time.ns),
		.activity = activity_time_largest(&activity),
		.caller = function_times_caller(times, function)->frame,
		.flops_per_cpu_second = function->flops_per_cpu_second,
		.flops_per_byte = function->flops_per_byte,
		.bound = loop_bound(&function->loops),
	};
}

struct hot_functions hot_code_functions(const struct function_times *times,
					struct string_table *strings)
{
	uint64_t kernel_ns = waiting_activity(times).ns[ACTIVITY_KERNEL];
	struct hot_functions list = { .count = 0 };
	struct rows rows;

	gather_rows(times, false, strings, &rows);
	for (size_t i = 0; i < rows.count; i++) {
		double share = share_of(times, rows.each[i]->time.ns);

		if (list.count == HOT_FUNCTIONS_MAX &&
		    share <= list.items[list.count - 1].time_share)
			continue;

		struct hot_function function = describe_function(times, rows.each[i]);
		hot_functions_insert(&list, &function);
	}
	if (kernel_ns > 0) {
		const struct hot_function kernel = {
			.frame = { .function = string_intern(strings, KERNEL_FUNCTION),
				   .library = true },
			.time_share = share_of(times, kernel_ns),
			.activity = ACTIVITY_KERNEL,
		};

		hot_functions_insert(&list, &kernel);
	}
	return list;
}

static uint64_t vector_ns(const struct timed_function *function)
{
	return function->time.activity.ns[ACTIVITY_VECTOR];
}

static int more_vector_time_first(const void *left, const void *right)
{
	uint64_t a = vector_ns(*(const struct timed_function *const *)left);
	uint64_t b = vector_ns(*(const struct timed_function *const *)right);

	return (a < b) - (a > b);
}

unsigned hot_code_sites(const struct function_times *times, struct string_table *strings,
			struct hot_site_record ret[static HOT_SITES_MAX])
{
	struct rows rows;
	unsigned count = 0;

	gather_rows(times, true, strings, &rows);
	qsort((void *)rows.each, rows.count, sizeof(const struct timed_function *),
	      more_vector_time_first);
	for (; count < MIN(rows.count, HOT_SITES_MAX); count++) {
		const struct timed_function *function = rows.each[count];

		ret[count] =
			(struct hot_site_record){ .site = function->site,
						  .class = function->class,
						  .width = function->width,
						  .share = share_of(times, vector_ns(function)) };
	}
	return count;
}

static double recent_vector_ns(const struct timed_function *function)
{
	return function->time.recent_ns * (double)vector_ns(function) /
	       (double)MAX(function->time.ns, 1);
}

bool hot_code_recent_site(const struct function_times *times, struct string_table *strings,
			  struct raw_site *ret)
{
	const struct timed_function *hottest = NULL;
	struct rows rows;

	gather_rows(times, true, strings, &rows);
	for (size_t i = 0; i < rows.count; i++)
		if (!hottest || recent_vector_ns(rows.each[i]) > recent_vector_ns(hottest))
			hottest = rows.each[i];
	if (!hottest)
		return false;
	ret->location = function_times_locate(times, hottest->file, hottest->site_address);
	TEXT_COPY(ret->instruction, string_get(strings, hottest->site.instruction));
	return true;
}
