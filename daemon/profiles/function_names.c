#include "daemon/profiles/function_names.h"

#include "daemon/profiles/table_rows.h"
#include "daemon/resolver/resolver.h"

#include <vecmond/hash.h>
#include <vecmond/runtimes.h>
#include <vecmond/text.h>

/* A question costs a symbolizer, so brief processes are spared it. */
#define NEEDED_FROM_SAMPLES 24
#define WANTED_FROM_SAMPLES 50

/* The first few questions take in most programs' hot functions. After those, the pause doubles. */
#define QUICK_QUESTIONS 4
#define QUESTIONS_AFTER_END 3

/* Less of the time than this is not worth a question. */
#define WORTH_ASKING_SHARE 0.04

/* Code that was made at run time can be freed and replaced. So its name is checked again whenever
 * it has run for so long, which grows with its time from the least to the most. */
#define CHECK_PAUSE_MIN_NS (2 * NS_PER_S)
#define CHECK_PAUSE_MAX_NS (64 * NS_PER_S)
#define CHECK_PAUSE_PARTS 8

static bool has_jit_name(const struct function_times *times, const struct timed_function *function)
{
	return function->name && function->has_bounds && times->files[function->file].generated;
}

static bool is_due_for_check(const struct function_times *times,
			     const struct timed_function *function)
{
	uint64_t pause_ns = MAX(function->checked_ns / CHECK_PAUSE_PARTS, CHECK_PAUSE_MIN_NS);

	return has_jit_name(times, function) &&
	       function->time.ns >= function->checked_ns + MIN(pause_ns, CHECK_PAUSE_MAX_NS);
}

static bool is_worth_asking(const struct function_times *times, const struct code_time *time)
{
	return function_times_importance(times, time->ns, time->recent_ns) >= WORTH_ASKING_SHARE;
}

static bool wants_name_again(const struct function_times *times,
			     const struct timed_function *function)
{
	return is_due_for_check(times, function) ||
	       (function->needs_name && is_worth_asking(times, &function->time));
}

static enum naming_need need_of(const struct function_times *times)
{
	struct code_time all = { 0 }, pressing = { 0 };

	for (size_t i = 0; i < times->spot_count; i++) {
		const struct spot *spot = &times->spots[i];
		const struct timed_file *file = &times->files[spot->file];
		struct code_time time = spot_time(spot);

		code_time_add(&all, &time);
		if (file->libraries.waits || (spot->traits && !file_is_interpreted(file)))
			code_time_add(&pressing, &time);
	}
	if (is_worth_asking(times, &pressing))
		return NAMES_NEEDED;

	bool wanted = is_worth_asking(times, &all);
	for (size_t i = 0; i < times->function_count; i++)
		wanted |= wants_name_again(times, &times->functions[i]);
	return wanted && times->total.samples >= WANTED_FROM_SAMPLES ? NAMES_CAN_WAIT
								     : NAMES_NOT_NEEDED;
}

enum naming_need function_names_need(const struct function_times *times, struct naming_pace *pace,
				     bool ended)
{
	uint64_t samples = times->total.samples;
	bool is_due = ended ? pace->questions_since_end < QUESTIONS_AFTER_END
			    : samples >= pace->due_samples || times->has_hot_spot;

	for (size_t i = 0; i < times->function_count && !ended; i++)
		if (is_due_for_check(times, &times->functions[i]))
			return NAMES_NEEDED;
	if (!is_due || samples < NEEDED_FROM_SAMPLES || samples == pace->checked_samples)
		return NAMES_NOT_NEEDED;

	enum naming_need need = need_of(times);
	if (need == NAMES_NOT_NEEDED)
		pace->checked_samples = samples;
	return need;
}

static bool is_asked_within(const struct question *question, uint64_t address, uint64_t bytes)
{
	for (unsigned i = 0; i < question->site_count; i++)
		if (question->sites[i].address / bytes == address / bytes)
			return true;
	return false;
}

/* The hottest spot that is not within so many bytes of one in the question, or NULL. */
static const struct spot *hottest_unasked(const struct function_times *times,
					  const struct question *question, uint64_t bytes)
{
	const struct spot *hottest = NULL;
	double most = -1;

	for (size_t i = 0; i < times->spot_count; i++) {
		const struct spot *spot = &times->spots[i];
		double importance = function_times_importance(times, spot->ns, spot->recent_ns);

		if (importance > most && !is_asked_within(question, spot->address, bytes)) {
			hottest = spot;
			most = importance;
		}
	}
	return hottest;
}

void function_names_ask(const struct function_times *times, struct naming_pace *pace, bool ended,
			struct question *question)
{
	uint64_t samples = times->total.samples;
	bool is_quick = ++pace->questions < QUICK_QUESTIONS && need_of(times) == NAMES_NEEDED;

	pace->due_samples = samples + (is_quick ? samples / 4 : samples);
	pace->questions_since_end += ended;

	for (size_t i = 0; i < times->function_count; i++) {
		const struct timed_function *function = &times->functions[i];

		if (wants_name_again(times, function) &&
		    question->site_count < QUESTION_SITES_MAX / 2)
			question->sites[question->site_count++] = function_times_locate(
				times, function->file, function->site_address);
	}
	while (question->site_count < QUESTION_SITES_MAX) {
		/* One answer probably serves a whole loop, so other loops go first. */
		const struct spot *spot = hottest_unasked(times, question, LOOP_BYTES)
						  ?: hottest_unasked(times, question, 1);
		if (!spot)
			return;
		question->sites[question->site_count++] =
			function_times_locate(times, spot->file, spot->address);
	}
}

void site_take_names(struct site *site, const struct named_frame *names,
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

/* The resolver gives bounds as offsets in the file, and as addresses for code that has no file. */
static void take_bounds(struct timed_function *function, const struct named_frame *names)
{
	uint64_t base = names->has_offset ? function->site_address - names->offset : 0;
	uint64_t position = function->site_address - base;

	if (position < names->function_start || position >= names->function_end)
		return;
	function->has_bounds = true;
	function->start = base + names->function_start;
	function->end = base + names->function_end;
	if (names->has_offset)
		function->id =
			(struct function_id){ hash_string(hash_string(HASH_START, names->object),
							  names->build_id),
					      names->function_start, names->function_end };
}

/* Returns false without memory. */
static bool take_names(struct function_times *times, struct timed_function *function,
		       const struct code_location *asked, const struct named_frame *names,
		       struct string_table *strings)
{
	const char *object =
		asked->mapping == MAPPING_FILE ? asked->name : text_base_name(names->object);
	struct timed_file *file = function_times_add_file(times, object);

	if (!file)
		return false;
	file->path = string_intern(strings, names->object);
	file->installed = path_is_installed(names->object);
	file->generated = strcmp(names->object, OBJECT_ANONYMOUS) == 0;

	site_take_names(&function->site, names, strings);
	take_bounds(function, names);
	function->file = (unsigned)(file - times->files);
	function->name = function->site.function ?: function->site.symbol;
	function->libraries = libraries_match(object, names->symbol);
	function->library = names->library;
	function->compiler = names->compiler;
	function->needs_name = false;
	return true;
}

static const struct spot *spot_at(const struct function_times *times, uint64_t address)
{
	for (size_t i = 0; i < times->spot_count; i++)
		if (times->spots[i].address == address)
			return &times->spots[i];
	return NULL;
}

static void learn_site(struct function_times *times, const struct code_location *asked,
		       const struct named_frame *names, struct string_table *strings)
{
	struct timed_function *known = function_times_function_at(times, asked->address);
	const struct spot *spot = spot_at(times, asked->address);
	struct timed_function function;

	if (spot) {
		function = function_times_stretch_at(times, spot, strings);
	} else if (!known || known->site_address != asked->address) {
		return; /* An earlier part of the answer has taken it in. */
	} else if (names->function_end == 0 && (known->has_bounds || !names->function[0])) {
		known->needs_name = false; /* What it has is the best that there will be. */
		return;
	} else {
		/* It will take over the time of its earlier form. */
		function = *known;
		function.time = (struct code_time){ 0 };
	}

	bool is_new = !function.name;
	if (!take_names(times, &function, asked, names, strings))
		return;
	if (is_new && function.name && names->replaceable)
		function_times_forget_code(times, function.start, function.end);
	function_times_add_function(times, function);
}

/* Forgets a function of JIT code if the answer shows other code in its place. Returns false then.
 */
static bool check_jit_name(struct function_times *times, uint64_t address,
			   const struct named_frame *names, bool is_whole,
			   struct string_table *strings)
{
	struct timed_function *known = function_times_function_at(times, address);
	const char *name = names->function[0] ? names->function : names->symbol;

	if (!known || !has_jit_name(times, known))
		return true;
	if (is_whole && (known->name != string_intern(strings, name) ||
			 known->start != names->function_start)) {
		function_times_forget_code(times, known->start, known->end);
		return false;
	}
	known->checked_ns = known->time.ns;
	return true;
}

void function_names_learn(struct function_times *times, const struct answer *answer,
			  struct string_table *strings)
{
	bool is_whole = !answer->ended && !answer->incomplete;

	for (unsigned i = 0; i < answer->site_count; i++) {
		const struct code_location *asked = &answer->question.sites[i];

		if (check_jit_name(times, asked->address, &answer->sites[i], is_whole, strings))
			learn_site(times, asked, &answer->sites[i], strings);
	}
}
