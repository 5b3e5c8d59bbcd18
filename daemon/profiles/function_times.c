/* Reads the table. table_samples.c and table_rows.c write it. */
#include "daemon/profiles/function_times.h"

#include <vecmond/named_stack.h>
#include <vecmond/record.h>

#include <math.h>
#include <string.h>

const char *location_name(const struct code_location *location)
{
	if (location->mapping == MAPPING_FILE)
		return location->name;
	return location->mapping == MAPPING_ANONYMOUS ? OBJECT_ANONYMOUS : "";
}

bool file_is_interpreted(const struct timed_file *file)
{
	return file->generated || file->of_interpreter;
}

bool file_is_called(const struct timed_file *file, const char *name)
{
	return strncmp(file->location.name, name, sizeof(file->location.name) - 1) == 0;
}

struct timed_file *function_times_file(const struct function_times *times, const char *name)
{
	for (size_t i = 0; i < times->file_count; i++)
		if (file_is_called(&times->files[i], name))
			return &times->files[i];
	return NULL;
}

struct timed_function *function_times_function_at(const struct function_times *times,
						  uint64_t address)
{
	struct timed_function *found = NULL;

	/* A stretch can reach into a function whose bounds are known. */
	for (size_t i = 0; i < times->function_count && !(found && found->has_bounds); i++)
		if (function_holds(&times->functions[i], address))
			found = &times->functions[i];
	return found;
}

struct code_location function_times_locate(const struct function_times *times, unsigned file,
					   uint64_t address)
{
	struct code_location location = times->files[file].location;

	location.offset += address - location.address;
	location.address = address;
	return location;
}

struct code_time spot_time(const struct spot *spot)
{
	struct code_time time = code_time_of(spot->class, spot->traits, spot->samples, spot->ns);

	time.recent_ns = spot->recent_ns;
	return time;
}

struct code_time function_times_unnamed(const struct function_times *times, unsigned file)
{
	struct code_time time = times->files[file].rest;

	for (size_t i = 0; i < times->spot_count; i++) {
		if (times->spots[i].file != file)
			continue;

		struct code_time term = spot_time(&times->spots[i]);
		code_time_add(&time, &term);
	}
	return time;
}

double function_times_importance(const struct function_times *times, uint64_t ns, double recent_ns)
{
	return MAX((double)ns / MAX((double)times->total.ns, 1),
		   recent_ns / MAX(times->total.recent_ns, 1));
}

/* The upper end of Wilson's interval, at two standard errors. */
double function_times_share_at_most(const struct function_times *times, double ns)
{
	double share = MIN(ns / (double)times->total.ns, 1);
	double seconds = ns_to_seconds(times->total.ns);
	double n = seconds * seconds / times->squares;

	return (share + 2 / n + 2 * sqrt(share * (1 - share) / n + 1 / (n * n))) / (1 + 4 / n);
}

struct caller_vote *function_times_caller(const struct function_times *times,
					  const struct timed_function *function)
{
	return function->name ? &times->functions[function - times->functions].caller
			      : &times->files[function->file].caller;
}

double function_times_recent_samples(const struct function_times *times)
{
	double seconds = times->total.recent_ns / (double)NS_PER_S;

	return times->recent_squares > 0 ? seconds * seconds / times->recent_squares : 0;
}

struct code_time function_times_of_file(const struct function_times *times, unsigned file)
{
	struct code_time time = function_times_unnamed(times, file);

	for (size_t i = 0; i < times->function_count; i++)
		if (times->functions[i].file == file)
			code_time_add(&time, &times->functions[i].time);
	return time;
}

void function_times_move_strings(struct function_times *times, const struct string_table *from,
				 struct string_table *to)
{
	for (size_t i = 0; i < times->file_count; i++) {
		string_move(&times->files[i].path, from, to);
		record_move_strings(frame_fields, &times->files[i].caller.frame, from, to);
	}
	for (size_t i = 0; i < times->function_count; i++) {
		struct timed_function *function = &times->functions[i];

		string_move(&function->name, from, to);
		record_move_strings(site_fields, &function->site, from, to);
		record_move_strings(frame_fields, &function->caller.frame, from, to);
	}
	for (size_t i = 0; i < times->spot_count; i++)
		string_move(&times->spots[i].instruction, from, to);
}

void function_times_done(struct function_times *times)
{
	free(times->files);
	free(times->functions);
	free(times->spots);
}
