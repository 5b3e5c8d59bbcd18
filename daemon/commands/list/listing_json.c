#include "daemon/commands/list/listing.h"

#include "daemon/commands/output.h"

#include <vecmond/text.h>

static void put_config(struct json_builder *json, uint64_t config)
{
	char text[24];

	TEXT_FORMAT(text, "0x%jx", (uintmax_t)config);
	json_put_text(json, "config", text);
}

/* Leaves the object open. */
static void open_event(struct json_builder *json, const struct listed_pmu *pmu,
		       const struct event_name *name)
{
	json_open_object(json, NULL);
	json_put_text(json, "name", name->name);
	json_put_known_text(json, "alias", name->alias ? name->alias : "");
	json_put_text(json, "pmu", pmu->name);
	json_put_text(json, "help", name->help);
}

static void put_generic(struct json_builder *json, const struct listed_pmu *pmu,
			const struct generic_event *event)
{
	open_event(json, pmu, event->name);
	json_put_text(json, "unit", event->unit);
	json_put_text(json, "quality", "exact");
	json_put_bool(json, "opt_in", false);
	json_open_array(json, "terms");
	json_open_object(json, NULL);
	json_put_text(json, "native", event->unit);
	json_put_text(json, "type", "hardware");
	put_config(json, event->config);
	json_put_integer(json, "weight", 1);
	json_close(json);
	json_close(json);
	json_close(json);
}

static void put_term(struct json_builder *json, const struct event_table *table, struct term term)
{
	const struct table_native *native = &table->natives[term.index];

	json_open_object(json, NULL);
	json_put_text(json, "native", native->name);
	json_put_text(json, "type", "raw");
	put_config(json, native->config);
	json_put_number(json, "weight", term.weight);
	json_put_text(json, "group", table->groups[native->group].name);
	json_put_integer(json, "counters", native->cost);
	json_put_bool(json, "core_wide", native->core_wide);
	json_close(json);
}

static void put_event(struct json_builder *json, const struct listed_pmu *pmu,
		      const struct table_event *event)
{
	open_event(json, pmu, event->name);
	if (*event->precision) {
		json_put_text(json, "precision", event->precision);
		json_put_text(json, "width", event->width);
	}
	json_put_text(json, "unit", event->unit);
	json_put_text(json, "quality", event->quality);
	json_put_bool(json, "opt_in", table_event_is_opt_in(&pmu->table, event));
	json_open_array(json, "terms");
	for (size_t i = 0; i < event->term_count; i++)
		put_term(json, &pmu->table, event->terms[i]);
	json_close(json);
	json_close(json);
}

static void put_events(struct json_builder *json, const struct listed_pmu *pmu)
{
	for (size_t i = 0; i < GENERIC_EVENT_COUNT; i++)
		put_generic(json, pmu, &generic_events[i]);
	for (size_t i = 0; i < pmu->table.event_count; i++)
		put_event(json, pmu, &pmu->table.events[i]);
}

static void put_missing(struct json_builder *json, const struct listed_pmu *pmu)
{
	for (const struct event_name *name = event_names; name < event_names + event_name_count;
	     name++) {
		if (!listed_pmu_lacks(pmu, name))
			continue;
		open_event(json, pmu, name);
		json_put_known_text(json, "sampled_class",
				    name->sampled_class ? name->sampled_class : "");
		json_close(json);
	}
}

static void put_pmu(struct json_builder *json, const struct listed_pmu *pmu)
{
	const struct event_table *table = &pmu->table;

	json_open_object(json, NULL);
	json_put_text(json, "name", pmu->name);
	json_put_known_text(json, "table", table->file);
	json_put_bool(json, "built_in", table->built_in);
	json_put_known_number(json, "counters", table->counters);
	json_put_known_text(json, "first_group", table->groups[0].name);
	json_put_known_number(json, "peak_f64", pmu->peak.f64);
	json_put_known_number(json, "peak_f32", pmu->peak.f32);
	if (table->precise.name[0]) {
		json_open_object(json, "precise_substitute");
		json_put_text(json, "native", table->precise.name);
		put_config(json, table->precise.config);
		json_close(json);
	}
	json_close(json);
}

int listing_print_json(const struct listing *listing, FILE *stream)
{
	static const struct {
		const char *key;
		void (*put)(struct json_builder *json, const struct listed_pmu *pmu);
	} arrays[] = { { "pmus", put_pmu }, { "events", put_events }, { "missing", put_missing } };
	struct json_builder json = json_start();

	json_put_text(&json, "microarch", listing->microarch);
	json_put_known_text(&json, "note", listing->note);
	for (size_t i = 0; i < ARRAY_LEN(arrays); i++) {
		json_open_array(&json, arrays[i].key);
		for (size_t j = 0; j < listing->pmu_count; j++)
			arrays[i].put(&json, &listing->pmus[j]);
		json_close(&json);
	}
	return json_print(json_finish(&json), stream);
}
