#include "daemon/state/persistence.h"

#include "daemon/analysis/analysis.h"
#include "daemon/formats/json/builder.h"
#include "daemon/formats/json/json.h"
#include "daemon/history/history.h"
#include "daemon/os/log.h"
#include "daemon/state/baselines_json.h"
#include "daemon/state/findings_json.h"

#include <errno.h>
#include <string.h>

#define STATE_FORMAT_VERSION 1
#define NEWS_PAUSE_NS (2 * NS_PER_S)
#define ROUTINE_PAUSE_NS (600 * NS_PER_S)

static int read_state(void *analysis, const cJSON *root)
{
	int r = baselines_from_json(analysis_baselines(analysis), root);
	if (r < 0)
		return r;
	return finding_table_from_json(analysis_findings(analysis),
				       cJSON_GetObjectItem(root, "findings"),
				       clock_ns(CLOCK_REALTIME));
}

static int read_history(void *history, const cJSON *root)
{
	return json_read_history(root, history);
}

void persistence_load(struct persistence *store, const char *directory, struct analysis *analysis,
		      struct history *history)
{
	*store = (struct persistence){
		.analysis = analysis,
		.history = history,
		.history_file = { .name = "history.json", .format_version = 1 },
		.file = { .name = "state.json", .format_version = STATE_FORMAT_VERSION }
	};
	snprintf(store->directory, sizeof(store->directory), "%s", directory);

	if (state_file_load(&store->history_file, directory, read_history, history,
			    &store->load_problem) < 0)
		log_problem(LOG_WARNING, "State", &store->load_problem);
	if (state_file_load(&store->file, directory, read_state, analysis, &store->load_problem) <
	    0)
		log_problem(LOG_WARNING, "State", &store->load_problem);
}

static int save_state(struct persistence *store, struct problem *problem)
{
	struct json_builder json = json_start();

	baselines_to_json(analysis_baselines(store->analysis), &json);
	CLEANUP(cJSON_Deletep) cJSON *root = json_finish(&json);
	if (!root ||
	    !cJSON_AddItemToObjectCS(root, "findings",
				     finding_table_to_json(analysis_findings(store->analysis))))
		return problem_set(problem, -ENOMEM, "cannot save: out of memory");
	return state_file_save(&store->file, store->directory, root, problem);
}

static void save(struct persistence *store, bool with_history)
{
	struct problem problem = { 0 };

	int r = save_state(store, &problem);
	if (r == 0 && with_history) {
		CLEANUP(cJSON_Deletep) cJSON *root = json_history(store->history);

		r = state_file_save(&store->history_file, store->directory, root, &problem);
	}
	if (r < 0 && strcmp(problem.reason, store->save_problem.reason) != 0)
		log_problem(LOG_WARNING, "State", &problem);
	store->save_problem = problem;
}

void persistence_save_if_due(struct persistence *store, uint64_t now_ns)
{
	struct baselines *baselines = analysis_baselines(store->analysis);
	uint64_t generation = analysis_findings(store->analysis)->generation;
	bool failing = store->save_problem.reason[0];
	bool routine = !store->saved_ns || now_ns >= store->history_saved_ns + ROUTINE_PAUSE_NS;
	bool news = baselines->grown || generation != store->saved_generation || failing;

	if (!routine && (!news || now_ns < store->saved_ns + (failing ? 5 : 1) * NEWS_PAUSE_NS))
		return;
	save(store, routine || failing);
	baselines->grown = false;
	store->saved_generation = generation;
	store->saved_ns = now_ns;
	if (routine)
		store->history_saved_ns = now_ns;
}

void persistence_save(struct persistence *store)
{
	save(store, true);
}

const struct problem *persistence_problem(const struct persistence *store)
{
	return store->save_problem.reason[0] ? &store->save_problem : &store->load_problem;
}
