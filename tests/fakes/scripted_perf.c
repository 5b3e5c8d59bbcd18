#include "tests/fakes/scripted_perf.h"

#include <vecmond/cpu_list.h>
#include <vecmond/file.h>
#include <vecmond/text.h>

#include <errno.h>
#include <string.h>
#include <sys/queue.h>

#define RULES_MAX 256

enum key {
	TYPE,
	CONFIG,
	PRECISE,
	ON,
	KERNEL,
	GUEST,
	CPUS,
	RATE,
	SPREAD,
	COUNT,
	COST,
	COUNTERS,
	HELD,
	SHARE,
	TICK,
	EPOCH,
	OPEN,
	READ,
	KEY_COUNT
};

static const char *const key_names[KEY_COUNT] = {
	"type",	 "config", "precise",  "on",   "kernel", "guest", "cpus",  "rate", "spread",
	"count", "cost",   "counters", "held", "share",	 "tick",  "epoch", "open", "read"
};
static const char *const target_names[] = { "cpu", "task", "self" };

struct values {
	unsigned given; /* A bit for each key. */
	double of[KEY_COUNT];
};

struct rule {
	struct values values;
	struct cpu_list cpus;
};

struct perf_counter {
	LIST_ENTRY(perf_counter) link;
	struct scripted_perf *perf;
	struct perf_request request;
	struct perf_target target;
	struct perf_counter *leader;
	struct values effects;
	double epoch;
	bool enabled;
	bool has_run; /* Since it was last read. */
	struct scripted_time updated;
	double value;
	struct reading reading;
};

struct scripted_perf {
	struct perf_ops ops; /* First, so that it leads back here. */
	const struct scripted_time *time;
	const char *path;
	size_t followed_bytes;
	uint64_t followed_ns;
	size_t rule_count;
	struct rule rules[RULES_MAX];
	LIST_HEAD(, perf_counter) lists[CPUS_MAX + 1]; /* By CPU, after the one for tasks. */
};

static bool has(const struct values *values, enum key key)
{
	return values->given >> key & 1;
}

static double parse_value(enum key key, const char *text)
{
	if (key == ON)
		return TEXT_LOOKUP(target_names, text);
	for (int error = 1; (key == OPEN || key == READ) && error <= EHWPOISON; error++) {
		if (strerrorname_np(error) && strcmp(strerrorname_np(error), text) == 0)
			return error;
	}
	return strtod(text, NULL);
}

static struct rule parse_rule(const char *line, size_t length)
{
	struct rule rule = { 0 };
	char copy[512], *state;

	snprintf(copy, sizeof(copy), "%.*s", (int)length, line);
	for (char *value = strtok_r(copy, " ", &state); value;
	     value = strtok_r(NULL, " ", &state)) {
		int key = TEXT_LOOKUP(key_names, strsep(&value, "="));

		if (key < 0 || !value || (key == CPUS && cpu_list_parse(value, &rule.cpus) < 0))
			abort();
		rule.values.given |= 1u << key;
		rule.values.of[key] = parse_value(key, value);
	}
	return rule;
}

static bool selects(const struct rule *rule, const struct perf_counter *counter)
{
	const double facts[] = {
		[TYPE] = counter->request.type,
		[CONFIG] = (double)counter->request.config[0],
		[PRECISE] = counter->request.precise_level,
		[ON] = counter->target.pid < 0	 ? 0
		       : counter->target.pid > 0 ? 1
						 : 2,
		[KERNEL] = !counter->request.exclude_kernel,
		[GUEST] = !counter->request.exclude_guest,
	};

	for (size_t key = 0; key < ARRAY_LEN(facts); key++) {
		if (has(&rule->values, key) && rule->values.of[key] != facts[key])
			return false;
	}
	return !has(&rule->values, CPUS) ||
	       cpu_list_has(&rule->cpus, (unsigned)counter->target.cpu);
}

static void apply(const struct rule *rule, struct perf_counter *counter)
{
	for (enum key key = RATE; key < KEY_COUNT && selects(rule, counter); key++) {
		if (has(&rule->values, key)) {
			counter->effects.given |= 1u << key;
			counter->effects.of[key] = rule->values.of[key];
		}
	}
}

void scripted_perf_add(struct scripted_perf *perf, const char *script)
{
	for (size_t length; *script; script += length + (script[length] != '\0')) {
		struct perf_counter *counter;

		length = strcspn(script, "\n");
		if (perf->rule_count == RULES_MAX)
			abort();

		struct rule *rule = &perf->rules[perf->rule_count++];
		*rule = parse_rule(script, length);
		for (size_t i = 0; i < ARRAY_LEN(perf->lists); i++) {
			LIST_FOREACH(counter, &perf->lists[i], link)
				apply(rule, counter);
		}
	}
}

static void follow_file(struct scripted_perf *perf)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	CLEANUP(freep) char *text = NULL;
	size_t size;

	if (!perf->path || now_ns - perf->followed_ns < 50 * NS_PER_MS)
		return;
	perf->followed_ns = now_ns;
	if (file_read(perf->path, 1 << 20, &text, &size) == 0 && size > perf->followed_bytes) {
		scripted_perf_add(perf, text + perf->followed_bytes);
		perf->followed_bytes = size;
	}
}

/* Of one group, or with no leader of every enabled group on the same CPU or thread. */
static double cost_of(const struct scripted_perf *perf, struct perf_target target,
		      const struct perf_counter *leader)
{
	const struct perf_counter *each;
	double cost = 0;

	LIST_FOREACH(each, &perf->lists[target.cpu + 1], link) {
		if (each->target.pid == target.pid &&
		    (leader ? each->leader == leader : each->leader->enabled))
			cost += each->effects.of[COST];
	}
	return cost;
}

static double share_of(const struct perf_counter *counter)
{
	const struct values *effects = &counter->leader->effects;
	double available = effects->of[COUNTERS] - effects->of[HELD];
	double group = cost_of(counter->perf, counter->target, counter->leader);

	if (has(effects, SHARE))
		return effects->of[SHARE];
	if (group == 0)
		return 1;
	return group > available
		       ? 0
		       : MIN(1, available / cost_of(counter->perf, counter->target, NULL));
}

void scripted_perf_keep_time(struct scripted_perf *perf, const struct scripted_time *time)
{
	perf->time = time;
}

static struct scripted_time time_of(const struct scripted_perf *perf)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	return perf->time ? *perf->time : (struct scripted_time){ now_ns, now_ns };
}

static void advance(struct perf_counter *counter, bool reading)
{
	const struct values *effects = &counter->effects;
	struct scripted_time now = time_of(counter->perf);
	uint64_t elapsed_ns = now.now_ns - counter->updated.now_ns;
	bool generic = counter->request.type <= PERF_TYPE_SOFTWARE;
	uint64_t busy_ns = generic ? elapsed_ns : now.busy_ns - counter->updated.busy_ns;
	bool runs = counter->leader->enabled;

	counter->updated = now;
	counter->has_run |= runs;
	if (has(effects, TICK) && !counter->perf->time) {
		elapsed_ns = busy_ns = (uint64_t)(effects->of[TICK] * NS_PER_S);
		runs = reading && counter->has_run;
	}
	if (reading)
		counter->has_run = false;
	if (!runs || counter->epoch != effects->of[EPOCH])
		return;

	uint64_t running_ns = (uint64_t)((double)elapsed_ns * share_of(counter));
	double rate = effects->of[RATE] * (1 + MAX(counter->target.cpu, 0) * effects->of[SPREAD]);
	counter->value += rate * ns_to_seconds((uint64_t)((double)busy_ns * share_of(counter)));
	counter->reading.value =
		(uint64_t)(has(effects, COUNT) ? effects->of[COUNT] : counter->value + 0.5);
	counter->reading.enabled_ns += elapsed_ns;
	counter->reading.running_ns += running_ns;
}

/* What x86 refuses whatever the script says. */
static int check_request(const struct perf_counter *counter, const struct perf_counter *leader)
{
	const struct values *effects = &counter->effects;
	double others = leader ? cost_of(counter->perf, counter->target, leader) : 0;

	if (effects->of[OPEN] != 0)
		return -(int)effects->of[OPEN];
	if (counter->request.precise_level && !counter->request.period)
		return -EINVAL;
	return effects->of[COST] != 0 && others + effects->of[COST] > effects->of[COUNTERS]
		       ? -EINVAL
		       : 0;
}

static int scripted_open(const struct perf_ops *ops, const struct perf_request *request,
			 struct perf_target target, struct perf_counter *leader,
			 struct perf_counter **ret)
{
	struct scripted_perf *perf = (struct scripted_perf *)ops;
	CLEANUP(freep) struct perf_counter *counter = calloc(1, sizeof(*counter));

	if (!counter)
		return -ENOMEM;
	follow_file(perf);
	*counter = (struct perf_counter){ .perf = perf,
					  .request = *request,
					  .target = target,
					  .leader = leader ? leader : counter,
					  .enabled = target.on_exec,
					  .updated = time_of(perf) };
	for (size_t i = 0; i < perf->rule_count; i++)
		apply(&perf->rules[i], counter);

	int r = check_request(counter, leader);
	if (r < 0)
		return r;
	counter->epoch = counter->effects.of[EPOCH];
	LIST_INSERT_HEAD(&perf->lists[target.cpu + 1], counter, link);
	*ret = MOVE(counter);
	return 0;
}

static int scripted_enable(struct perf_counter *leader, bool on)
{
	struct perf_counter *each;

	LIST_FOREACH(each, &leader->perf->lists[leader->target.cpu + 1], link) {
		if (each->leader == leader)
			advance(each, false);
	}
	leader->enabled = on;
	return 0;
}

static int scripted_read(struct perf_counter *counter, struct reading *ret)
{
	follow_file(counter->perf);
	advance(counter, true);
	*ret = counter->reading;
	return -(int)counter->effects.of[READ];
}

static void scripted_close(struct perf_counter *counter)
{
	struct perf_counter *each;

	LIST_REMOVE(counter, link);
	LIST_FOREACH(each, &counter->perf->lists[counter->target.cpu + 1], link) {
		if (each->leader == counter)
			each->leader = each;
	}
	free(counter);
}

static const struct perf_ops scripted_ops = { scripted_open, scripted_enable, scripted_read,
					      scripted_close };

struct scripted_perf *scripted_perf_new(const char *script)
{
	struct scripted_perf *perf = calloc(1, sizeof(*perf));

	if (!perf)
		abort();
	perf->ops = scripted_ops;
	scripted_perf_add(perf, script);
	return perf;
}

const struct perf_ops *scripted_perf_ops(struct scripted_perf *perf)
{
	return &perf->ops;
}

size_t scripted_perf_count(const struct scripted_perf *perf, const char *selectors)
{
	struct rule rule = parse_rule(selectors, strlen(selectors));
	const struct perf_counter *each;
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_LEN(perf->lists); i++) {
		LIST_FOREACH(each, &perf->lists[i], link)
			count += selects(&rule, each);
	}
	return count;
}

unsigned scripted_perf_demand(const struct scripted_perf *perf, int cpu)
{
	return (unsigned)cost_of(perf, (struct perf_target){ .pid = -1, .cpu = cpu }, NULL);
}

void scripted_perf_free(struct scripted_perf *perf)
{
	free(perf);
}

const struct perf_ops *scripted_perf_from_environment(void)
{
	static struct scripted_perf perf; /* Lives as long as the program. */

	perf.ops = scripted_ops;
	perf.path = getenv("VECMOND_TEST_PERF");
	return perf.path ? &perf.ops : NULL;
}
