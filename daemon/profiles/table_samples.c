/* Puts a sample into a table of time: into its function if that is known, and else into a spot. */
#include "daemon/profiles/function_site.h"
#include "daemon/profiles/table_rows.h"
#include "daemon/rules/raw_site.h"

#include <vecmond/array.h>

#include <math.h>

/* Fading visits every row, so it is done in steps. */
#define FADE_STEP_NS NS_PER_S
/* Unnamed code is hot with this share of the recent time, as when a new phase of work begins. */
#define HOT_SPOT_SHARE 0.1
#define NEIGHBOUR_BYTES 64

/* In a full table a neighbour will do: it is nearly always in the same function, whereas the time
 * of a spot that makes room is lost to its function for good. */
static bool can_share(const struct spot *spot, const struct spot *sample, bool is_full)
{
	if (spot->file != sample->file || spot->traits != sample->traits)
		return false;
	if (spot->address == sample->address)
		return spot->class == sample->class;
	return is_full && address_distance(spot->address, sample->address) < NEIGHBOUR_BYTES &&
	       spot->class != CLASS_UNOBSERVED && sample->class != CLASS_UNOBSERVED &&
	       site_rank(spot->class) == site_rank(sample->class);
}

/* The spot with the least claim makes room. A new one inherits that claim (the Space-Saving
 * algorithm). Otherwise the spots of a new loop would only ever replace each other. */
static float claim_of(const struct spot *spot)
{
	return spot->recent_ns + spot->inherited_ns;
}

/* Returns the spot that has the sample now, or NULL without memory. */
static struct spot *add_to_spots(struct function_times *times, const struct spot *sample)
{
	struct spot *same = NULL, *least = NULL;
	double nearby_ns = sample->recent_ns;
	bool is_full = times->spot_count == SPOTS_MAX;

	for (size_t i = 0; i < times->spot_count; i++) {
		struct spot *each = &times->spots[i];

		if (can_share(each, sample, is_full) && (!same || each->address == sample->address))
			same = each;
		if (address_distance(each->address, sample->address) < STRETCH_BYTES)
			nearby_ns += each->recent_ns;
		if (!least || claim_of(each) < claim_of(least))
			least = each;
	}
	times->has_hot_spot = nearby_ns >= HOT_SPOT_SHARE * times->total.recent_ns;
	if (same) {
		same->samples++;
		same->ns += sample->ns;
		same->recent_ns += sample->recent_ns;
		return same;
	}

	float inherited_ns = least && is_full ? claim_of(least) : 0;

	if (least && is_full)
		function_times_retire_spot(times, least);
	else if (!(least = ARRAY_APPEND(times->spots, times->spot_count)))
		return NULL;
	*least = *sample;
	least->inherited_ns = inherited_ns;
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
	for (size_t i = 0; i < times->spot_count; i++) {
		times->spots[i].recent_ns *= (float)kept;
		times->spots[i].inherited_ns *= (float)kept;
	}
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
	    !file_is_called(&times->files[function->file], location->name))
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
		if (!function_site_vote(function, &sample))
			return;
		sample.instruction = instruction_of(capture, observation, strings);
		return function_site_move(function, &sample);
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
