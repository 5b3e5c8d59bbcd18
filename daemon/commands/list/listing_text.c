#include "daemon/commands/list/listing.h"

#include <vecmond/text.h>

#define ROW "  %-37s %-12s %-11s %s%s\n"

static void format_name(const struct event_name *name, char *buffer, size_t size)
{
	text_format(buffer, size, name->alias ? "%s (%s)" : "%s", name->name, name->alias);
}

static void print_event(const struct event_table *table, const struct table_event *event,
			FILE *stream)
{
	char name[64], natives[512];

	format_name(event->name, name, sizeof(name));
	if (*event->precision)
		TEXT_FORMAT(name, "%s precision=%s width=%s", name, event->precision, event->width);
	table_event_natives(table, event, natives, sizeof(natives));
	fprintf(stream, ROW, name, event->unit, event->quality, natives,
		table_event_is_opt_in(table, event) ? " (only if named in counters.events)" : "");
}

static void print_missing(const struct listed_pmu *pmu, FILE *stream)
{
	const char *heading = "\n  This core has no counter for:\n";
	char text[64];

	for (const struct event_name *name = event_names; name < event_names + event_name_count;
	     name++) {
		if (!listed_pmu_lacks(pmu, name))
			continue;
		fputs(TAKE(heading, ""), stream);
		format_name(name, text, sizeof(text));
		if (name->sampled_class)
			fprintf(stream, "  %-37s see the sampled class %s\n", text,
				name->sampled_class);
		else
			fprintf(stream, "  %s\n", text);
	}
}

static void print_pmu(const struct listed_pmu *pmu, FILE *stream)
{
	const struct event_table *table = &pmu->table;
	char name[64];

	fprintf(stream, "\nPMU %s", pmu->name);
	if (table->model_count)
		fprintf(stream, ": %u general counters, %stable %s", table->counters,
			table->built_in ? "built-in " : "", table->file);
	if (pmu->peak.f64 > 0)
		fprintf(stream, "\nPeak of one core: %g FP64 or %g FP32 FLOPs a cycle",
			pmu->peak.f64, pmu->peak.f32);
	fprintf(stream, "\n\n" ROW, "EVENT (ALIAS)", "UNIT", "QUALITY", "COUNTED AS", "");

	for (size_t i = 0; i < GENERIC_EVENT_COUNT; i++) {
		format_name(generic_events[i].name, name, sizeof(name));
		fprintf(stream, ROW, name, generic_events[i].unit, "exact",
			"the kernel's generic event", "");
	}
	for (size_t i = 0; i < table->event_count; i++)
		print_event(table, &table->events[i], stream);
	if (table->model_count)
		print_missing(pmu, stream);
}

void listing_print_text(const struct listing *listing, FILE *stream)
{
	fprintf(stream, "Microarchitecture: %s\n", listing->microarch);
	if (listing->note[0])
		fprintf(stream, "%s\n", listing->note);
	for (size_t i = 0; i < listing->pmu_count; i++)
		print_pmu(&listing->pmus[i], stream);
	fputs("\nSampled classes need no PMU: they are time, in vecmond_sampled_seconds_total.\n",
	      stream);
}
