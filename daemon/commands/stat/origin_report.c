#include "daemon/commands/stat/origin_report.h"

#include "daemon/commands/output.h"
#include "daemon/commands/stat/stack_text.h"
#include "daemon/formats/json/records.h"

#include <vecmond/text.h>

#define OTHERS_SHOWN 5
#define INDENT "         "

static const char *const value_names[] = { [BIRTH_NAN] = "nan", [BIRTH_INF] = "inf" };

static const char *const basis_names[] = {
	[BASIS_MARKED] = "marked",
	[BASIS_ORDER] = "order",
	[BASIS_TRAP] = "trap",
	[BASIS_FAILURE] = "failure",
};

static const char *const without_birth[] = {
	[BASIS_NO_FINDING] =
		"none: there is no nan or inf warning, and no failure just after a birth",
	[BASIS_UNKNOWN] = "not known: no birth that was seen explains the finding",
	[BASIS_INPUT] = ("not in this run's arithmetic: by their bits, the NaNs came from the "
			 "input, from a constant or from one of the blind spots below"),
};

static void describe_place(const struct string_table *strings, const struct call_stack *stack,
			   const struct site *site, char *text, size_t size)
{
	if (frame_is_known(&stack->caller))
		frame_describe(strings, &stack->caller, BASE_NAMES, text, size);
	else
		site_describe(strings, site, BASE_NAMES, text, size);
}

static void print_birth(const char *lead, const struct births *births, const struct birth *birth,
			FILE *stream)
{
	char place[512];

	describe_place(&births->strings, &birth->stack, &birth->site, place, sizeof(place));
	fprintf(stream, "%s%s at %.1f s, in %s\n", lead, birth->first.operation,
		ns_to_seconds(birth->first_ns), place);
}

static const char *basis_words(const struct origin *origin)
{
	if (origin->basis == BASIS_TRAP)
		return "the program had enabled floating-point traps, and died of one";
	if (origin->basis == BASIS_FAILURE)
		return "likely: the command failed within seconds of this birth. Nothing else "
		       "links "
		       "the two, so check that it failed over a bad number";
	if (origin->basis == BASIS_MARKED)
		return "traced: vecmond tagged the NaNs that were made there, and found that tag "
		       "in "
		       "the NaNs that spread";
	return origin->birth->first.value == BIRTH_INF
		       ? "likely: it came just before the bad values rose. An infinity cannot be "
			 "tagged and traced"
		       : "likely: it came just before the bad values rose, but they lack its tag";
}

static void print_origin(const struct births *births, const struct origin *origin,
			 const struct snapshot *snapshot, FILE *stream)
{
	char place[512];

	if (origin->birth)
		print_birth("Origin   ", births, origin->birth, stream);
	else
		print_paragraph(stream, "Origin   ", without_birth[origin->basis]);
	if (origin->by_way_of)
		print_birth("Then     ", births, origin->by_way_of, stream);
	if (origin->outbreak.share > 0) {
		place[0] = '\0';
		if (origin->finding)
			describe_place(&snapshot->strings, &origin->finding->stack,
				       &origin->finding->site, place, sizeof(place));
		fprintf(stream, "Spread   to %.0f%% of the arithmetic by %.1f s%s%s\n",
			100 * origin->outbreak.share, ns_to_seconds(origin->outbreak.by_ns),
			place[0] ? ", in " : "", place);
	}
	if (!origin->birth)
		return;
	print_paragraph(stream, "Basis    ", basis_words(origin));
	stack_print(&births->strings, &origin->birth->stack, "Stack    ", stream);
}

static void print_others(const struct births *births, const struct origin *origin,
			 enum spread_verdict verdict, FILE *stream)
{
	static const char *const words[] = { [SPREAD_NO] = "no later sample showed",
					     [SPREAD_YES] = "later samples showed",
					     [SPREAD_UNKNOWN] = "may or may not have spread" };
	const struct birth *shown[OTHERS_SHOWN];
	size_t count = 0;

	for (size_t i = 0; i < births->count; i++) {
		const struct birth *birth = &births->each[i];

		if (birth != origin->birth && birth != origin->by_way_of &&
		    origin_has_spread(births, origin, birth) == verdict && count++ < OTHERS_SHOWN)
			shown[count - 1] = birth;
	}
	if (count > 0)
		fprintf(stream, "Also     %zu birth%s that %s%s\n", count, count == 1 ? "" : "s",
			words[verdict], count > OTHERS_SHOWN ? " (--json lists all)" : "");
	for (size_t i = 0; i < MIN(count, OTHERS_SHOWN); i++)
		print_birth(INDENT "  ", births, shown[i], stream);
}

void origin_print_text(const struct births *births, const struct snapshot *snapshot, FILE *stream)
{
	struct origin origin = origin_find(births, snapshot);

	fputc('\n', stream);
	print_origin(births, &origin, snapshot, stream);
	print_others(births, &origin, SPREAD_YES, stream);
	print_others(births, &origin, SPREAD_UNKNOWN, stream);
	print_others(births, &origin, SPREAD_NO, stream);
	if (births->count == 0)
		fputs("Births   none was seen, but see the blind spots below\n", stream);
	for (size_t i = 0; i < births->blind_count; i++)
		print_paragraph(stream, i == 0 ? "Blind    " : INDENT,
				string_get(&births->strings, births->blind[i]));
}

/* Leaves the object open. */
static void put_birth(struct json_builder *json, const char *key, const struct births *births,
		      const struct origin *origin, const struct birth *birth)
{
	enum spread_verdict spread = origin_has_spread(births, origin, birth);

	json_open_object(json, key);
	json_put_text(json, "value", value_names[birth->first.value]);
	json_put_text(json, "operation", birth->first.operation);
	json_put_integer(json, "count", birth->count);
	json_put_seconds(json, "first_seconds", birth->first_ns);
	json_put_integer(json, "pid", birth->pid);
	json_put_integer(json, "tid", birth->tid);
	json_put_record(json, "site", site_fields, &birth->site);
	json_put_fields(json, call_stack_fields, &birth->stack);
	if (spread == SPREAD_UNKNOWN)
		json_put_null(json, "spread");
	else
		json_put_bool(json, "spread", spread == SPREAD_YES);
}

void origin_put_json(const struct births *births, const struct snapshot *snapshot,
		     struct json_builder *json)
{
	const struct string_table *strings = json->strings;
	struct origin origin = origin_find(births, snapshot);

	json->strings = &births->strings;
	json_open_array(json, "births");
	for (size_t i = 0; i < births->count; i++) {
		put_birth(json, NULL, births, &origin, &births->each[i]);
		json_close(json);
	}
	json_close(json);
	if (origin.birth) {
		put_birth(json, "origin", births, &origin, origin.birth);
		json_put_text(json, "basis", basis_names[origin.basis]);
		json_close(json);
	} else {
		json_put_null(json, "origin");
	}
	json_open_array(json, "blind");
	for (size_t i = 0; i < births->blind_count; i++)
		json_put_text(json, NULL, string_get(&births->strings, births->blind[i]));
	json_close(json);
	json->strings = strings;
}
