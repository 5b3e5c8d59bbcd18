#include "daemon/profiles/function_times.h"

#include "daemon/resolver/resolver.h"

#include <vecmond/array.h>
#include <vecmond/record.h>
#include <vecmond/text.h>

#define WAITING_MAX 128
#define ANONYMOUS_CODE "[anon]"

/* How far from an address one answer probably reaches. */
#define NEARBY_BYTES 256

void code_time_add(struct code_time *sum, const struct code_time *term)
{
	sum->samples += term->samples;
	sum->ns += term->ns;
	for (enum code_trait trait = 0; trait < CODE_TRAIT_COUNT; trait++)
		sum->trait_ns[trait] += term->trait_ns[trait];
}

uint64_t code_time_arithmetic(const struct code_time *time)
{
	uint64_t ns = 0;

	for (enum code_trait trait = 0; CODE_ARITHMETIC >> trait; trait++)
		ns += time->trait_ns[trait];
	return ns;
}

static void charge(struct code_time *time, const struct waiting_samples *samples)
{
	time->samples += samples->samples;
	time->ns += samples->ns;
	for (enum code_trait trait = 0; trait < CODE_TRAIT_COUNT; trait++)
		if (samples->traits >> trait & 1)
			time->trait_ns[trait] += samples->ns;
}

struct code_time function_times_unnamed(const struct function_times *times, unsigned file)
{
	struct code_time time = times->files[file].rest;

	for (size_t i = 0; i < times->waiting_count; i++)
		if (times->waiting[i].file == file)
			charge(&time, &times->waiting[i]);
	return time;
}

struct timed_file *function_times_file(const struct function_times *times, const char *name)
{
	for (size_t i = 0; i < times->file_count; i++)
		if (strncmp(times->files[i].location.name, name,
			    sizeof(times->files[i].location.name) - 1) == 0)
			return &times->files[i];
	return NULL;
}

struct timed_function *function_times_function_at(const struct function_times *times,
						  uint64_t address)
{
	for (size_t i = 0; i < times->function_count; i++)
		if (address >= times->functions[i].start && address < times->functions[i].end)
			return &times->functions[i];
	return NULL;
}

/* Forgets the lightest file and all that is in it. */
static struct timed_file *vacate_file(struct function_times *times)
{
	uint64_t least_ns = UINT64_MAX;
	unsigned least = 0;

	for (unsigned file = 0; file < times->file_count; file++) {
		uint64_t ns = function_times_unnamed(times, file).ns;

		for (size_t i = 0; i < times->function_count; i++)
			ns += times->functions[i].file == file ? times->functions[i].time.ns : 0;
		if (ns < least_ns) {
			least_ns = ns;
			least = file;
		}
	}
	for (size_t i = times->function_count; i-- > 0;)
		if (times->functions[i].file == least)
			times->functions[i] = times->functions[--times->function_count];
	for (size_t i = times->waiting_count; i-- > 0;)
		if (times->waiting[i].file == least)
			times->waiting[i] = times->waiting[--times->waiting_count];
	return &times->files[least];
}

static struct timed_file *file_called(struct function_times *times, const char *name)
{
	struct timed_file *file = function_times_file(times, name);
	if (file)
		return file;

	file = times->file_count < TIMED_FILES_MAX ? ARRAY_APPEND(times->files, times->file_count)
						   : vacate_file(times);
	if (file) {
		*file = (struct timed_file){ .libraries = libraries_match(name, "").member,
					     .generated = strcmp(name, ANONYMOUS_CODE) == 0 };
		snprintf(file->location.name, sizeof(file->location.name), "%s", name);
	}
	return file;
}

static void add_waiting(struct function_times *times, const struct waiting_samples *sample)
{
	struct waiting_samples *least = NULL;

	for (size_t i = 0; i < times->waiting_count; i++) {
		struct waiting_samples *each = &times->waiting[i];

		if (each->address == sample->address && each->traits == sample->traits &&
		    each->file == sample->file) {
			each->samples++;
			each->ns += sample->ns;
			return;
		}
		if (!least || each->ns < least->ns)
			least = each;
	}
	if (times->waiting_count < WAITING_MAX)
		least = ARRAY_APPEND(times->waiting, times->waiting_count);
	if (!least)
		return;
	charge(&times->files[least->file].rest, least);
	*least = *sample;
}

const char *location_name(const struct code_location *location)
{
	return location->mapping == MAPPING_FILE	? location->name
	       : location->mapping == MAPPING_ANONYMOUS ? ANONYMOUS_CODE
							: "";
}

void function_times_add(struct function_times *times, const struct capture *capture,
			unsigned traits, unsigned suspect)
{
	const struct code_location *location = &capture->location;
	struct waiting_samples sample = { .address = location->address,
					  .ns = capture->weight_ns,
					  .samples = 1,
					  .traits = (uint16_t)traits };

	times->samples++;
	times->ns += sample.ns;
	times->squares += ns_to_seconds(sample.ns) * ns_to_seconds(sample.ns);
	times->kernel_ns += capture->in_kernel ? sample.ns : 0;
	struct timed_file *file =
		capture->in_kernel ? NULL : file_called(times, location_name(location));
	if (!file)
		return;
	if (location->mapping == MAPPING_FILE)
		file->location = *location;
	sample.file = (uint8_t)(file - times->files);
	file->suspect |= traits & suspect && !file_is_interpreted(file);

	/* Another library may have been loaded in the place of one that was closed. */
	struct timed_function *function = function_times_function_at(times, sample.address);
	if (function && (function->file == sample.file || location->mapping == MAPPING_UNKNOWN))
		charge(&function->time, &sample);
	else if (file->suspect)
		add_waiting(times, &sample);
	else
		charge(&file->rest, &sample);
}

bool file_is_interpreted(const struct timed_file *file)
{
	return file->generated || libraries_find(file->libraries, ROLE_INTERPRETER);
}

static bool is_near_a_site(const struct question *question, uint64_t address)
{
	for (unsigned i = 0; i < question->site_count; i++)
		if (question->sites[i].address / NEARBY_BYTES == address / NEARBY_BYTES)
			return true;
	return false;
}

/* The heaviest that is still worth a place in the question, or NULL. */
static const struct waiting_samples *next_to_ask(const struct function_times *times,
						 const struct question *question, bool apart)
{
	const struct waiting_samples *best = NULL;

	for (size_t i = 0; i < times->waiting_count; i++) {
		const struct waiting_samples *each = &times->waiting[i];
		bool taken = each->asked || (apart && is_near_a_site(question, each->address));

		for (unsigned site = 0; site < question->site_count; site++)
			taken |= question->sites[site].address == each->address;
		if (!taken && (!best || each->ns > best->ns))
			best = each;
	}
	return best;
}

uint64_t function_times_unasked(const struct function_times *times)
{
	uint64_t ns = 0;

	for (size_t i = 0; i < times->waiting_count; i++)
		ns += times->waiting[i].asked ? 0 : times->waiting[i].ns;
	return ns;
}

void function_times_ask(const struct function_times *times, struct question *question)
{
	while (question->site_count < QUESTION_SITES_MAX) {
		const struct waiting_samples *next =
			next_to_ask(times, question, true) ?: next_to_ask(times, question, false);
		if (!next)
			return;

		struct code_location *site = &question->sites[question->site_count++];
		*site = times->files[next->file].location;
		site->offset += next->address - site->address;
		site->address = next->address;
	}
}

static struct timed_function *make_function(struct function_times *times)
{
	struct timed_function *least = times->functions;

	if (times->function_count < TIMED_FUNCTIONS_MAX)
		return ARRAY_APPEND(times->functions, times->function_count);
	for (size_t i = 1; i < times->function_count; i++)
		if (times->functions[i].time.ns < least->time.ns)
			least = &times->functions[i];
	code_time_add(&times->files[least->file].rest, &least->time);
	return least;
}

static void take_waiting(struct function_times *times, struct timed_function *function)
{
	for (size_t i = times->waiting_count; i-- > 0;) {
		struct waiting_samples *each = &times->waiting[i];

		if (each->address >= function->start && each->address < function->end) {
			charge(&function->time, each);
			*each = times->waiting[--times->waiting_count];
		}
	}
}

static void learn_site(struct function_times *times, const struct code_location *site,
		       const struct site_names *names, struct string_table *strings)
{
	const char *object =
		site->mapping == MAPPING_FILE ? site->name : text_base_name(names->object);
	bool has_range = names->has_offset && names->function_start <= names->offset &&
			 names->offset < names->function_end;
	bool is_waiting = false;

	for (size_t i = 0; i < times->waiting_count; i++)
		if (times->waiting[i].address == site->address)
			is_waiting = times->waiting[i].asked = true;

	struct timed_file *file = is_waiting ? file_called(times, object) : NULL;
	if (!file)
		return;
	file->path = string_intern(strings, names->object);
	file->generated = strcmp(names->object, ANONYMOUS_CODE) == 0;

	/* Without a range, an entry still tells the file of samples whose captures do not. */
	struct timed_function *function =
		has_range || site->mapping == MAPPING_UNKNOWN ? make_function(times) : NULL;
	if (!function)
		return;
	*function = (struct timed_function){
		.start = has_range ? site->address - (names->offset - names->function_start)
				   : site->address - site->address % NEARBY_BYTES,
		.file = (unsigned)(file - times->files),
		.name = string_intern(strings,
				      names->function[0] ? names->function : names->symbol),
		.libraries = libraries_match(object, names->symbol),
	};
	function->end = function->start +
			(has_range ? names->function_end - names->function_start : NEARBY_BYTES);
	take_waiting(times, function);
}

void function_times_learn(struct function_times *times, const struct answer *answer,
			  struct string_table *strings)
{
	for (unsigned i = 0; i < answer->site_count; i++)
		learn_site(times, &answer->question.sites[i], &answer->sites[i], strings);
}

void function_times_move_strings(struct function_times *times, const struct string_table *from,
				 struct string_table *to)
{
	for (size_t i = 0; i < times->file_count; i++) {
		struct timed_file *file = &times->files[i];

		file->path = string_intern(to, string_get(from, file->path));
		record_move_strings(frame_fields, &file->caller.frame, from, to);
	}
	for (size_t i = 0; i < times->function_count; i++) {
		struct timed_function *function = &times->functions[i];

		function->name = string_intern(to, string_get(from, function->name));
		record_move_strings(frame_fields, &function->caller.frame, from, to);
	}
}

void function_times_done(struct function_times *times)
{
	free(times->files);
	free(times->functions);
	free(times->waiting);
}
