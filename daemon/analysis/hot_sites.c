#include "daemon/analysis/hot_sites.h"

#include "daemon/resolver/resolver.h"

#include <vecmond/record.h>
#include <vecmond/snapshot.h>

#include <string.h>

#define PLACES 12
#define SITE_BYTES 1024

/* A site with this share of the vector time is listed before it has a name, and asks for one. */
#define NOTABLE_PARTS 10

struct place {
	struct raw_site raw;
	uint64_t first, last; /* Addresses. They grow as more of its function is named. */
	enum instruction_class class;
	enum width width;
	uint64_t ns;
	/* From the site that it displaced. Counts for staying, not for rank. */
	uint64_t inherited_ns;
	struct site named; /* Has no object until the resolver has answered. */
	bool has_symbols;
};

struct hot_sites {
	struct place places[PLACES];
	struct raw_site wide[SUSPECTS_MAX]; /* The latest first. */
	uint64_t ns;
	bool has_symbols; /* For some place. */
};

void site_take_names(struct site *site, const struct site_names *names,
		     struct string_table *strings)
{
	if (!names->object[0])
		return;
	site->offset = names->has_offset ? names->offset : 0;
	site->object = string_intern(strings, names->object);
	site->build_id = string_intern(strings, names->build_id);
	site->symbol = string_intern(strings, names->symbol);
	site->function = string_intern(strings, names->function);
	site->file = string_intern(strings, names->file);
	site->line = names->line;
}

struct hot_sites *hot_sites_new(void)
{
	return calloc(1, sizeof(struct hot_sites));
}

static bool same_site(const struct code_location *a, const struct code_location *b)
{
	return a->address / SITE_BYTES == b->address / SITE_BYTES && location_same_object(a, b);
}

static void note_wide(struct hot_sites *sites, const struct capture *capture, int at)
{
	size_t i = 0;

	while (i + 1 < SUSPECTS_MAX && (sites->wide[i].tid != capture->task.tid ||
					!same_site(&sites->wide[i].location, &capture->location)))
		i++;

	struct raw_site raw = sites->wide[i];
	if (raw.tid != capture->task.tid || !same_site(&raw.location, &capture->location))
		raw_site_from_capture(capture, at, &raw);
	memmove(&sites->wide[1], &sites->wide[0], i * sizeof(raw));
	sites->wide[0] = raw;
}

static bool holds(const struct place *place, const struct code_location *location)
{
	return place->ns &&
	       (same_site(&place->raw.location, location) ||
		(location->address >= place->first && location->address <= place->last &&
		 location_same_object(&place->raw.location, location)));
}

/* A newcomer takes over the weakest place (the Space-Saving algorithm). */
static struct place *find_place(struct hot_sites *sites, const struct code_location *location)
{
	struct place *least = sites->places;

	for (struct place *each = sites->places; each < sites->places + PLACES; each++) {
		if (holds(each, location))
			return each;
		if (each->ns + each->inherited_ns < least->ns + least->inherited_ns)
			least = each;
	}
	*least = (struct place){ .inherited_ns = least->ns + least->inherited_ns };
	return least;
}

void hot_sites_add(struct hot_sites *sites, const struct capture *capture,
		   const struct observation *observation)
{
	struct code_location location = capture->location;

	location.address += (uint64_t)observation->at;
	struct place *place = find_place(sites, &location);

	/* Arithmetic says more about a loop than the loads and stores around it. */
	if (place->ns == 0 || (place->class == CLASS_VECTOR_MOVE && !place->has_symbols &&
			       observation->class != CLASS_VECTOR_MOVE)) {
		raw_site_from_capture(capture, observation->at, &place->raw);
		place->first = place->last = location.address;
		place->class = observation->class;
		place->width = observation->width;
		place->named = (struct site){ 0 };
	}
	place->ns += capture->weight_ns;
	sites->ns += capture->weight_ns;
	if (observation->dirties_upper)
		note_wide(sites, capture, observation->at);
}

static int hotter_first(const void *a, const void *b)
{
	uint64_t x = (*(const struct place *const *)a)->ns,
		 y = (*(const struct place *const *)b)->ns;

	return (x < y) - (x > y);
}

static size_t rank(const struct hot_sites *sites, const struct place *ranked[PLACES])
{
	size_t count = 0;

	for (size_t i = 0; i < PLACES; i++)
		if (sites->places[i].ns)
			ranked[count++] = &sites->places[i];
	qsort(ranked, count, sizeof(const struct place *), hotter_first);
	return count;
}

static bool is_notable(const struct hot_sites *sites, const struct place *place)
{
	return place->ns * NOTABLE_PARTS > sites->ns;
}

bool hot_sites_lack_a_name(const struct hot_sites *sites)
{
	for (const struct place *each = sites->places; each < sites->places + PLACES; each++)
		if (!each->named.object && is_notable(sites, each))
			return true;
	return false;
}

void hot_sites_ask(const struct hot_sites *sites, struct question *question)
{
	const struct place *ranked[PLACES];
	size_t count = rank(sites, ranked);

	for (size_t i = 0; i < count && question->site_count < QUESTION_SITES_MAX; i++)
		if (!ranked[i]->named.object || (question->symbols && !ranked[i]->has_symbols))
			question->sites[question->site_count++] = ranked[i]->raw.location;
}

static bool same_function(const struct place *a, const struct place *b)
{
	return a != b && a->named.symbol && a->named.symbol == b->named.symbol &&
	       a->named.object == b->named.object;
}

/* The hotter of the two takes in the other, and the code between them. */
static void join(struct place *a, struct place *b)
{
	struct place *kept = a->ns >= b->ns ? a : b;
	struct place other = TAKE(*(kept == a ? b : a), (struct place){ 0 });

	kept->ns += other.ns;
	kept->first = MIN(kept->first, other.first);
	kept->last = MAX(kept->last, other.last);
}

static void name_place(struct hot_sites *sites, struct place *place, const struct site_names *names,
		       bool symbols, struct string_table *strings)
{
	if (!place->named.object)
		place->named = raw_site_to_site(&place->raw, strings);
	site_take_names(&place->named, names, strings);
	place->has_symbols = symbols;
	sites->has_symbols |= symbols;
	for (struct place *each = sites->places; each < sites->places + PLACES; each++)
		if (same_function(each, place))
			return join(each, place);
}

void hot_sites_learn(struct hot_sites *sites, const struct answer *answer,
		     struct string_table *strings)
{
	for (unsigned i = 0; i < answer->site_count; i++)
		for (struct place *each = sites->places; each < sites->places + PLACES; each++)
			if (each->ns && !each->has_symbols &&
			    each->raw.location.address == answer->question.sites[i].address)
				name_place(sites, each, &answer->sites[i], answer->question.symbols,
					   strings);
}

unsigned hot_sites_report(const struct hot_sites *sites, uint64_t total_ns,
			  struct string_table *strings, struct hot_site_record *records)
{
	const struct place *ranked[PLACES];
	size_t count = rank(sites, ranked);
	unsigned written = 0;

	for (size_t i = 0; i < count && written < HOT_SITES_REPORTED; i++) {
		const struct place *place = ranked[i];

		if (place->has_symbols || !sites->has_symbols || is_notable(sites, place))
			records[written++] = (struct hot_site_record){
				.site = place->named.object
						? place->named
						: raw_site_to_site(&place->raw, strings),
				.class = place->class,
				.width = place->width,
				.share = (double)place->ns / (double)total_ns,
			};
	}
	return written;
}

const struct raw_site *hot_sites_hottest(const struct hot_sites *sites)
{
	const struct place *ranked[PLACES];

	return rank(sites, ranked) > 0 ? &ranked[0]->raw : NULL;
}

const struct raw_site *hot_sites_last_wide(const struct hot_sites *sites, uint32_t tid,
					   unsigned index)
{
	for (size_t i = 0; i < SUSPECTS_MAX; i++)
		if (sites->wide[i].tid == tid && index-- == 0)
			return &sites->wide[i];
	return NULL;
}

void hot_sites_move_strings(struct hot_sites *sites, const struct string_table *from,
			    struct string_table *to)
{
	for (size_t i = 0; i < PLACES; i++)
		record_move_strings(site_fields, &sites->places[i].named, from, to);
}
