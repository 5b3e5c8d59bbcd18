#include "daemon/commands/list/listing.h"

#include <vecmond/settings.h>
#include <vecmond/text.h>

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>

const struct generic_event generic_events[GENERIC_EVENT_COUNT] = {
	{ &event_names[EVENT_CYCLES], "cycles", PERF_COUNT_HW_CPU_CYCLES },
	{ &event_names[EVENT_INSTRUCTIONS], "instructions", PERF_COUNT_HW_INSTRUCTIONS },
	{ &event_names[EVENT_PRECISE_CYCLES], "cycles", PERF_COUNT_HW_CPU_CYCLES },
};

struct search {
	const struct host *host;
	const char *microarch;
	struct listing *listing;
};

/* Returns NULL if there is no room. */
static struct listed_pmu *find_or_add(struct listing *listing, const char *name)
{
	for (size_t i = 0; i < listing->pmu_count; i++) {
		if (strcmp(listing->pmus[i].name, name) == 0)
			return &listing->pmus[i];
	}
	if (listing->pmu_count == HOST_PMUS_MAX)
		return NULL;
	TEXT_COPY(listing->pmus[listing->pmu_count].name, name);
	return &listing->pmus[listing->pmu_count++];
}

static void offer(struct listing *listing, const char *name, const struct event_table *table,
		  const struct table_model *model)
{
	struct listed_pmu *pmu = find_or_add(listing, name);

	if (!pmu || pmu->table.model_count)
		return;
	pmu->table = *table;
	pmu->peak = model->peak;
	if (!listing->microarch[0])
		TEXT_COPY(listing->microarch, model->microarch);
}

static const char *usual_pmu_name(const struct table_model *model)
{
	bool arm = strcasecmp(model->vendor, "arm") == 0 || model->vendor[0] == '0';

	return model->pmu[0] ? model->pmu : arm ? "armv8_pmuv3" : "cpu";
}

static int consider(void *context, const struct event_table *table, const struct table_model *model)
{
	const struct search *search = context;
	const struct host_pmu *pmus;
	size_t count = search->microarch ? 0 : host_pmus(search->host, &pmus);

	for (size_t i = 0; i < count; i++) {
		if (table_model_fits(model, &pmus[i].identity, pmus[i].name))
			offer(search->listing, pmus[i].name, table, model);
	}
	if (search->microarch
		    ? strcasecmp(search->microarch, model->microarch) == 0
		    : count == 0 && table_model_fits(model, host_identity(search->host), NULL))
		offer(search->listing, usual_pmu_name(model), table, model);
	return 0;
}

static void fit_to_host(struct listing *listing, const struct host *host,
			const struct counter_settings *settings)
{
	const struct cpu_identity *cpu = host_identity(host);
	const struct host_pmu *pmus;
	size_t count = host_pmus(host, &pmus);

	for (size_t i = 0; i < count; i++)
		find_or_add(listing, pmus[i].name);
	if (!listing->pmu_count)
		find_or_add(listing, "cpu");
	for (size_t i = 0; i < listing->pmu_count; i++)
		peak_override(&listing->pmus[i].peak, cpu, settings);

	if (!listing->microarch[0]) {
		TEXT_COPY(listing->microarch, "unknown");
		TEXT_FORMAT(listing->note,
			    "No table is for this CPU (%s family 0x%x model 0x%x), and vecmond "
			    "does not guess.",
			    cpu->vendor, cpu->family, cpu->model);
	}
	if (count == 0)
		TEXT_FORMAT(listing->note,
			    "%s%sThis machine has no PMU, so none of these can be counted here.",
			    listing->note, listing->note[0] ? " " : "");
}

int listing_new(const struct host *host, const struct counter_settings *settings,
		const char *microarch, struct problem *problem, struct listing **ret)
{
	CLEANUP(freep) struct listing *listing = calloc(1, sizeof(*listing));
	struct search search = { host, microarch, listing };

	if (!listing)
		return problem_set(problem, -ENOMEM, "out of memory");

	int r = event_tables_visit(settings->table_directory, consider, &search, problem);
	if (r < 0)
		return r;
	if (!microarch)
		fit_to_host(listing, host, settings);
	if (!listing->pmu_count)
		return problem_set_remedy(problem, -EINVAL,
					  "take a name from `vecmond list --microarchs`",
					  "no microarchitecture is called \"%s\"", microarch);
	*ret = MOVE(listing);
	return 0;
}

bool listed_pmu_lacks(const struct listed_pmu *pmu, const struct event_name *name)
{
	for (size_t i = 0; i < pmu->table.event_count; i++) {
		if (pmu->table.events[i].name == name)
			return false;
	}
	return name->common && name >= &event_names[EVENT_FIRST_IN_TABLES];
}
