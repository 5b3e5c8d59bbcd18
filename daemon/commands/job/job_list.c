#include "daemon/commands/job/job_list.h"

#include "daemon/commands/job/fleet_output.h"
#include "daemon/commands/job/owner_names.h"
#include "daemon/commands/job/run_sum.h"
#include "daemon/formats/json/json.h"

#include <vecmond/array.h>
#include <vecmond/text.h>

#include <errno.h>
#include <math.h>
#include <string.h>

#define LOST_METRIC "vecmond_job_lost_seconds"

struct ranked_job {
	struct cluster cluster;
	string_id id;
};

struct ranking {
	struct prometheus prometheus;
	const struct job_request *request;
	struct job_list *list;
	bool shows_all_users;
	struct ranked_job jobs[JOB_LIST_MAX + 1];
	size_t count;
};

static bool ran_in_period(const struct job_record *job, uint64_t now_ns, uint64_t since_ns)
{
	return job->ended_ns == 0 || job->ended_ns + since_ns >= now_ns;
}

/* Takes the job's JSON, also on failure. */
static int add_job(struct job_list *list, const struct listed_job *job)
{
	struct listed_job *place = job->json ? ARRAY_APPEND(list->items, list->count) : NULL;

	if (!place) {
		cJSON_Delete(job->json);
		return -ENOMEM;
	}
	*place = *job;
	return 0;
}

static bool is_of_user(struct job_list *list, const struct job_record *job, const char *user)
{
	char number[DECIMAL_SIZE];

	if (!job->user)
		list->lacks_users |= !caller_is(user);
	return strcmp(user, string_get(&list->strings, job->user)) == 0 ||
	       strcmp(user, text_decimal(number, job->uid, 0)) == 0;
}

static int read_from_daemon(struct api_client *client, const struct job_request *request,
			    struct problem *problem, struct job_list *list)
{
	CLEANUP(cJSON_Deletep) cJSON *reply = NULL;

	int r = api_client_get(client, "jobs", problem, &reply);
	if (r < 0)
		return r;

	uint64_t now_ns = api_client_date_ns(client) ?: clock_ns(CLOCK_REALTIME);
	const cJSON *jobs = cJSON_GetObjectItem(reply, "jobs");
	if (!cJSON_IsArray(jobs))
		return problem_set(problem, -EBADMSG, "the reply has no list of jobs");

	for (const cJSON *object = jobs->child; object && r == 0; object = object->next) {
		struct listed_job job = { 0 };

		r = json_read_job(object, &list->strings, &job.record);
		if (r < 0 || !ran_in_period(&job.record, now_ns, request->since_ns) ||
		    (request->user && !is_of_user(list, &job.record, request->user)))
			continue;
		job.json = cJSON_Duplicate(object, true);
		r = add_job(list, &job);
	}
	return r < 0 ? problem_set(problem, r, "cannot read a job: %s", strerror(-r)) : 0;
}

static int take_ranked(void *context, const struct series *series)
{
	struct ranking *ranking = context;
	struct string_table *strings = &ranking->list->strings;

	if (ranking->count > ranking->request->limit)
		return problem_set(&ranking->prometheus.problem, -EBADMSG,
				   "the reply has more jobs than were asked for");
	ranking->jobs[ranking->count++] = (struct ranked_job){
		.cluster = cluster_of(series, strings),
		.id = string_intern(strings, series_label(series, "job_id")),
	};
	return 0;
}

/* One more than the limit shows whether there are more. A run whose `user` label has changed has
 * two series, and counts once. */
static int rank(struct ranking *ranking)
{
	const struct job_request *request = ranking->request;

	return prometheus_query(&ranking->prometheus, take_ranked, ranking,
				"topk(%zu, sum by (job, cluster, job_id) (max without (user) ("
				"last_over_time(" LOST_METRIC "{%s%s}[%.0fs]))))",
				request->limit + 1, request->user ? "user=" : "",
				request->user ? promql_quote(request->user).text : "",
				ceil(ns_to_seconds(request->since_ns)));
}

static int add_fleet_job(struct ranking *ranking, struct fleet_job *job)
{
	const struct string_table *strings = &ranking->list->strings;

	/* A job's series outlast it by some minutes. */
	if (job->end_is_known &&
	    !ran_in_period(&job->record, seconds_to_ns(job->now), ranking->request->since_ns))
		return 0;
	if (!ranking->shows_all_users && !caller_is(string_get(strings, job->record.user)))
		job->record.user = 0;

	const struct listed_job listed = {
		.record = job->record,
		.json = fleet_job_json(job, strings, WITHOUT_HOSTS),
		.cluster = job->cluster.name ?: job->cluster.scrape_job,
		.host_count = job->host_count,
		.missing_count = job->missing_count,
	};
	return add_job(ranking->list, &listed);
}

/* Each job is read as `vecmond job` reads it, so that the two agree. */
static int read_ranked(struct ranking *ranking, const struct ranked_job *ranked)
{
	struct string_table *strings = &ranking->list->strings;
	CLEANUP(host_runs_done) struct host_runs runs = { 0 };
	char id[LABEL_SIZE_MAX];

	TEXT_COPY(id, string_get(strings, ranked->id));
	int r = host_runs_read(&ranking->prometheus, id,
			       MAX(ranking->request->since_ns, JOB_SEARCH_NS), strings, &runs);
	if (r < 0)
		return r;

	for (size_t next = 0; r == 0 && next < runs.count;) {
		struct fleet_job job;

		r = fleet_job_take(&runs, &next, strings, ranked->id, &job);
		if (r == 0 && same_cluster(job.cluster, ranked->cluster))
			r = add_fleet_job(ranking, &job);
	}
	return r < 0 ? problem_set(&ranking->prometheus.problem, r, "out of memory") : 0;
}

static int take_count(void *context, const struct series *series)
{
	*(size_t *)context = series->value > 0 ? (size_t)MIN(series->value, UINT32_MAX) : 0;
	return 0;
}

/* Asks for what would make the list incomplete. */
static int find_gaps(struct ranking *ranking)
{
	struct prometheus *prometheus = &ranking->prometheus;
	size_t without_user = 0;

	int r = prometheus_query(prometheus, take_count, &ranking->list->unreachable_count,
				 "count(up{job=~\"vecmond.*\"} == 0)");
	if (r == 0 && ranking->request->user)
		r = prometheus_query(prometheus, take_count, &without_user,
				     "count(last_over_time(" LOST_METRIC "{user=\"\"}[%.0fs]))",
				     ceil(ns_to_seconds(ranking->request->since_ns)));
	ranking->list->lacks_users = without_user > 0;
	return r;
}

static int read_from_prometheus(struct api_client *client, const struct job_request *request,
				struct problem *problem, struct job_list *list)
{
	struct ranking ranking = {
		.prometheus = { .client = client, .timeout_ns = request->timeout_ns },
		.request = request,
		.list = list,
		.shows_all_users = request->user || caller_is_administrator(),
	};

	int r = rank(&ranking);
	for (size_t i = 0; i < ranking.count && r == 0; i++)
		r = read_ranked(&ranking, &ranking.jobs[i]);
	if (r == 0)
		r = find_gaps(&ranking);
	list->has_more = ranking.count > request->limit;
	*problem = ranking.prometheus.problem;
	return r;
}

/* Of jobs that lost the same, the later comes first. */
static int most_lost_first(const void *left, const void *right)
{
	const struct job_record *a = &((const struct listed_job *)left)->record;
	const struct job_record *b = &((const struct listed_job *)right)->record;
	double more = job_core_seconds(b, b->lost_ns) - job_core_seconds(a, a->lost_ns);

	if (more != 0)
		return more > 0 ? 1 : -1;
	return (a->started_ns < b->started_ns) - (a->started_ns > b->started_ns);
}

static void cut_to(struct job_list *list, size_t count)
{
	while (list->count > count)
		cJSON_Delete(list->items[--list->count].json);
}

int job_list_read(struct api_client *client, const struct job_request *request,
		  struct problem *problem, struct job_list *list)
{
	int r = request->target.is_prometheus ? read_from_prometheus(client, request, problem, list)
					      : read_from_daemon(client, request, problem, list);
	if (r < 0 || list->count == 0)
		return r;
	qsort(list->items, list->count, sizeof(*list->items), most_lost_first);
	list->has_more |= list->count > request->limit;
	cut_to(list, request->limit);
	return 0;
}

void job_list_done(struct job_list *list)
{
	cut_to(list, 0);
	free(list->items);
	string_table_done(&list->strings);
}
