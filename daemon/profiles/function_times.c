#include "daemon/profiles/function_times.h"

#include "daemon/rules/raw_site.h"

#include <vecmond/array.h>
#include <vecmond/record.h>
#include <vecmond/runtimes.h>

#include <math.h>

/* Fading visits every row, so it is done in steps. */
#define FADE_STEP_NS NS_PER_S

/* Unnamed code is hot with this share of the recent time, as when a new phase of work begins. */
#define HOT_SPOT_SHARE 0.1

#define NEIGHBOUR_BYTES 64

/* The lead at which a function's site first moves. It doubles with each move, so that the site of
 * a function with many loops comes to rest. */
#define VOTES_TO_MOVE 8U
#define DOUBLINGS_MAX 12

const char *location_name(const struct code_location *location)
{
	if (location->mapping == MAPPING_FILE)
		return location->name;
	return location->mapping == MAPPING_ANONYMOUS ? ANONYMOUS_CODE : "";
}

bool file_is_interpreted(const struct timed_file *file)
{
	return file->generated || file->of_interpreter;
}

int site_rank(enum instruction_class class)
{
	if (class <= CLASS_FP_DIV)
		return 3;
	if (class < CLASS_VECTOR_MOVE)
		return 2;
	return class == CLASS_VECTOR_MOVE;
}

static bool holds(const struct timed_function *function, uint64_t address)
{
	return address >= function->start && address < function->end;
}

static bool is_called(const struct timed_file *file, const char *name)
{
	return strncmp(file->location.name, name, sizeof(file->location.name) - 1) == 0;
}

struct timed_file *function_times_file(const struct function_times *times, const char *name)
{
	for (size_t i = 0; i < times->file_count; i++)
		if (is_called(&times->files[i], name))
			return &times->files[i];
	return NULL;
}

struct timed_function *function_times_function_at(const struct function_times *times,
						  uint64_t address)
{
	struct timed_function *found = NULL;

	/* A stretch can reach into a function whose bounds are known. */
	for (size_t i = 0; i < times->function_count && !(found && found->has_bounds); i++)
		if (holds(&times->functions[i], address))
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

static double importance_of(const struct function_times *times, const struct code_time *time)
{
	return function_times_importance(times, time->ns, time->recent_ns);
}

struct code_time function_times_of_file(const struct function_times *times, unsigned file)
{
	struct code_time time = function_times_unnamed(times, file);

	for (size_t i = 0; i < times->function_count; i++)
		if (times->functions[i].file == file)
			code_time_add(&time, &times->functions[i].time);
	return time;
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
					     .generated = strcmp(name, ANONYMOUS_CODE) == 0 };
		snprintf(file->location.name, sizeof(file->location.name), "%s", name);
	}
	return file;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

static void move_site(struct timed_function *function, const struct spot *spot)
{
	if (function->site.offset)
		function->site.offset += spot->address - function->site_address;
	function->site_address = spot->address;
	function->site.instruction = spot->instruction;
	function->class = spot->class;
	function->width = spot->width;
	function->needs_name |= function->site.line != 0;
	function->site.line = 0;
}

/* Counts the spot's samples for or against the function's site, and returns whether the spot is to
 * replace it. So a set-up loop does not stand for the function that holds the hot loop too. */
static bool wins_the_site(struct timed_function *function, const struct spot *spot)
{
	int advantage = site_rank(spot->class) - site_rank(function->class);

	if (advantage < 0)
		return false;
	if (advantage == 0 && function->has_bounds && spot->width == function->width &&
	    distance(spot->address, function->site_address) < LOOP_BYTES) {
		function->votes_to_move -= MIN(function->votes_to_move, spot->samples);
		return false;
	}
	function->votes_to_move += spot->samples;
	if (function->votes_to_move < VOTES_TO_MOVE << MIN(function->moves, DOUBLINGS_MAX))
		return false;
	function->votes_to_move = 0;
	function->moves++;
	/* The resolver may only have been too late to tell a stretch's function. */
	function->needs_name |= !function->has_bounds;
	return true;
}

/* Its slot can be used again. */
static void retire_spot(struct function_times *times, const struct spot *spot)
{
	struct code_time time = spot_time(spot);

	code_time_add(&times->files[spot->file].rest, &time);
}

/* In a full table a neighbour will do: it is nearly always in the same function, whereas the time
 * of a spot that makes room is lost to its function for good. */
static bool can_share(const struct spot *spot, const struct spot *sample, bool is_full)
{
	if (spot->file != sample->file || spot->traits != sample->traits)
		return false;
	if (spot->address == sample->address)
		return spot->class == sample->class;
	return is_full && distance(spot->address, sample->address) < NEIGHBOUR_BYTES &&
	       spot->class != CLASS_UNOBSERVED && sample->class != CLASS_UNOBSERVED &&
	       site_rank(spot->class) == site_rank(sample->class);
}

/* Returns the spot that has the sample now, or NULL without memory. */
static struct spot *add_to_spots(struct function_times *times, const struct spot *sample)
{
	struct spot *same = NULL, *least = NULL;
	double nearby_ns = sample->recent_ns;
	bool is_full = times->spot_count == SPOTS_MAX;

	for (size_t i = 0; i < times->spot_count; i++) {
		/* Each search starts elsewhere. Otherwise, among equals, the newest spot would
		 * always be the one to go, and new code could never gather time. */
		struct spot *each = &times->spots[(times->total.samples + i) % times->spot_count];

		if (can_share(each, sample, is_full) && (!same || each->address == sample->address))
			same = each;
		if (distance(each->address, sample->address) < STRETCH_BYTES)
			nearby_ns += each->recent_ns;
		if (!least || each->recent_ns < least->recent_ns)
			least = each;
	}
	times->has_hot_spot = nearby_ns >= HOT_SPOT_SHARE * times->total.recent_ns;
	if (same) {
		same->samples++;
		same->ns += sample->ns;
		same->recent_ns += sample->recent_ns;
		return same;
	}
	if (least && is_full)
		retire_spot(times, least);
	else if (!(least = ARRAY_APPEND(times->spots, times->spot_count)))
		return NULL;
	*least = *sample;
	return least;
}

static void fade(struct function_times *times, const struct capture *capture)
{
	/* Threads that run side by side fade it no faster than one does. */
	if (capture->time_ns > times->last_ns) {
		times->unfaded_ns += MIN(capture->weight_ns, capture->time_ns - times->last_ns);
		times->last_ns = capture->time_ns;
	}
	if (times->unfaded_ns < FADE_STEP_NS)
		return;

	double kept = exp(-(double)times->unfaded_ns / (double)RECENT_TIME_NS);
	times->unfaded_ns = 0;
	times->total.recent_ns *= kept;
	times->recent_squares *= kept * kept;
	for (size_t i = 0; i < times->file_count; i++)
		times->files[i].rest.recent_ns *= kept;
	for (size_t i = 0; i < times->function_count; i++)
		times->functions[i].time.recent_ns *= kept;
	for (size_t i = 0; i < times->spot_count; i++)
		times->spots[i].recent_ns *= (float)kept;
}

static string_id instruction_of(const struct capture *capture,
				const struct observation *observation, struct string_table *strings)
{
	struct raw_site raw;

	if (!class_is_vector(observation->class))
		return 0;
	raw_site_from_capture(capture, observation->at, &raw);
	return string_intern(strings, raw.instruction);
}

/* NULL also if another library has been loaded in the place of the one that had the function. */
static struct timed_function *function_of(const struct function_times *times,
					  const struct code_location *location, uint64_t address)
{
	struct timed_function *function = function_times_function_at(times, address);

	if (function && location->mapping == MAPPING_FILE &&
	    !is_called(&times->files[function->file], location->name))
		return NULL;
	return function;
}

static void add_to_total(struct function_times *times, const struct code_time *time)
{
	double seconds = ns_to_seconds(time->ns);

	code_time_add(&times->total, time);
	times->squares += seconds * seconds;
	times->recent_squares += seconds * seconds;
}

void function_times_add(struct function_times *times, const struct capture *capture,
			const struct observation *observation, unsigned traits,
			struct string_table *strings)
{
	const struct code_location *location = &capture->location;
	/* The time of a vector instruction shows at the next one, which is in the same function. */
	int at = class_is_vector(observation->class) ? observation->at : 0;
	struct spot sample = { .address = location->address + (uint64_t)at,
			       .ns = capture->weight_ns,
			       .recent_ns = (float)capture->weight_ns,
			       .samples = 1,
			       .traits = (uint16_t)traits,
			       .class = (uint8_t)observation->class,
			       .width = (uint8_t)observation->width };
	struct code_time time = spot_time(&sample);

	fade(times, capture);
	add_to_total(times, &time);
	if (capture->in_kernel)
		return;

	struct timed_function *function = function_of(times, location, sample.address);
	if (function) {
		code_time_add(&function->time, &time);
		if (!wins_the_site(function, &sample))
			return;
		sample.instruction = instruction_of(capture, observation, strings);
		return move_site(function, &sample);
	}

	struct timed_file *file = function_times_add_file(times, location_name(location));
	if (!file)
		return;
	if (location->mapping == MAPPING_FILE)
		file->location = *location;
	file->location.mapping = location->mapping;
	sample.file = (uint8_t)(file - times->files);

	struct spot *spot = add_to_spots(times, &sample);
	if (spot && spot->samples == 1)
		spot->instruction = instruction_of(capture, observation, strings);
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

	move_site(&function, spot);
	return function;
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
			retire_spot(times, &times->spots[i]);
			times->spots[i] = times->spots[--times->spot_count];
		}
}

static void take_over_rows(struct function_times *times, struct timed_function *function)
{
	for (size_t i = times->function_count; i-- > 0;) {
		struct timed_function *row = &times->functions[i];

		if (!holds(function, row->site_address) ||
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

		if (!holds(function, spot->address))
			continue;

		struct code_time time = spot_time(spot);
		code_time_add(&function->time, &time);
		if (function->has_bounds && wins_the_site(function, spot))
			move_site(function, spot);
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

static void move_string(string_id *id, const struct string_table *from, struct string_table *to)
{
	*id = string_intern(to, string_get(from, *id));
}

void function_times_move_strings(struct function_times *times, const struct string_table *from,
				 struct string_table *to)
{
	for (size_t i = 0; i < times->file_count; i++) {
		move_string(&times->files[i].path, from, to);
		record_move_strings(frame_fields, &times->files[i].caller.frame, from, to);
	}
	for (size_t i = 0; i < times->function_count; i++) {
		struct timed_function *function = &times->functions[i];

		move_string(&function->name, from, to);
		record_move_strings(site_fields, &function->site, from, to);
		record_move_strings(frame_fields, &function->caller.frame, from, to);
	}
	for (size_t i = 0; i < times->spot_count; i++)
		move_string(&times->spots[i].instruction, from, to);
}

void function_times_done(struct function_times *times)
{
	free(times->files);
	free(times->functions);
	free(times->spots);
}
