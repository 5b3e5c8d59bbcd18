#include "daemon/profiles/table_rows.h"

#include "daemon/profiles/function_site.h"
#include "daemon/rules/raw_site.h"

#include <vecmond/array.h>
#include <vecmond/named_stack.h>
#include <vecmond/runtimes.h>

#include <math.h>
#include <string.h>

static double importance_of(const struct function_times *times, const struct code_time *time)
{
	return function_times_importance(times, time->ns, time->recent_ns);
}

/* Forgets the least important file and all that is in it. */
static struct timed_file *vacate_file(struct function_times *times)
{
	double least_importance = INFINITY;
	unsigned least = 0;

	for (unsigned file = 0; file < times->file_count; file++) {
		struct code_time time = function_times_of_file(times, file);
		double importance = importance_of(times, &time);

		if (importance < least_importance) {
			least_importance = importance;
			least = file;
		}
	}
	for (size_t i = times->function_count; i-- > 0;)
		if (times->functions[i].file == least)
			times->functions[i] = times->functions[--times->function_count];
	for (size_t i = times->spot_count; i-- > 0;)
		if (times->spots[i].file == least)
			times->spots[i] = times->spots[--times->spot_count];
	return &times->files[least];
}

struct timed_file *function_times_add_file(struct function_times *times, const char *name)
{
	struct timed_file *file = function_times_file(times, name);
	if (file)
		return file;

	file = times->file_count < TIMED_FILES_MAX ? ARRAY_APPEND(times->files, times->file_count)
						   : vacate_file(times);
	if (file) {
		*file = (struct timed_file){ .libraries = libraries_match(name, ""),
					     .of_interpreter = interpreter_of(name),
					     .generated = strcmp(name, OBJECT_ANONYMOUS) == 0 };
		snprintf(file->location.name, sizeof(file->location.name), "%s", name);
	}
	return file;
}

struct timed_function function_times_stretch_at(const struct function_times *times,
						const struct spot *spot,
						struct string_table *strings)
{
	const struct raw_site raw = { .location = function_times_locate(times, spot->file,
									spot->address) };
	uint64_t start = spot->address - spot->address % STRETCH_BYTES;
	struct timed_function function = { .start = start,
					   .end = start + STRETCH_BYTES,
					   .file = spot->file,
					   .libraries = times->files[spot->file].libraries,
					   .site = raw_site_to_site(&raw, strings),
					   .site_address = spot->address };

	function_site_move(&function, spot);
	return function;
}

void function_times_retire_spot(struct function_times *times, const struct spot *spot)
{
	struct code_time time = spot_time(spot);

	code_time_add(&times->files[spot->file].rest, &time);
}

/* Its time stays with its file, and its slot can be used again. */
static void retire_function(struct function_times *times, const struct timed_function *function)
{
	code_time_add(&times->files[function->file].rest, &function->time);
}

void function_times_forget_code(struct function_times *times, uint64_t start, uint64_t end)
{
	for (size_t i = times->function_count; i-- > 0;)
		if (times->functions[i].start < end && times->functions[i].end > start) {
			retire_function(times, &times->functions[i]);
			times->functions[i] = times->functions[--times->function_count];
		}
	for (size_t i = times->spot_count; i-- > 0;)
		if (times->spots[i].address >= start && times->spots[i].address < end) {
			function_times_retire_spot(times, &times->spots[i]);
			times->spots[i] = times->spots[--times->spot_count];
		}
}

static void take_over_rows(struct function_times *times, struct timed_function *function)
{
	for (size_t i = times->function_count; i-- > 0;) {
		struct timed_function *row = &times->functions[i];

		if (!function_holds(function, row->site_address) ||
		    (row->file == function->file && row->has_bounds && !function->has_bounds))
			continue;
		if (row->has_bounds && row->file != function->file)
			retire_function(times, row);
		else
			code_time_add(&function->time, &row->time);
		*row = times->functions[--times->function_count];
	}
}

static void take_over_spots(struct function_times *times, struct timed_function *function)
{
	for (size_t i = times->spot_count; i-- > 0;) {
		struct spot *spot = &times->spots[i];

		if (!function_holds(function, spot->address))
			continue;

		struct code_time time = spot_time(spot);
		code_time_add(&function->time, &time);
		if (function->has_bounds && function_site_vote(function, spot))
			function_site_move(function, spot);
		*spot = times->spots[--times->spot_count];
	}
}

void function_times_add_function(struct function_times *times, struct timed_function function)
{
	take_over_rows(times, &function);
	take_over_spots(times, &function);
	times->has_hot_spot = false;

	struct timed_function *slot = times->functions;
	if (times->function_count < TIMED_FUNCTIONS_MAX) {
		slot = ARRAY_APPEND(times->functions, times->function_count);
	} else {
		for (size_t i = 1; i < times->function_count; i++)
			if (importance_of(times, &times->functions[i].time) <
			    importance_of(times, &slot->time))
				slot = &times->functions[i];
		retire_function(times, slot);
	}
	if (slot)
		*slot = function;
	else
		retire_function(times, &function);
}
