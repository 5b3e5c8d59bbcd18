#include "collectors/counters/plan/spelling.h"

#include <vecmond/file.h>
#include <vecmond/text.h>

#include <ctype.h>
#include <errno.h>
#include <string.h>

struct speller {
	const struct host *host;
	struct problem *problem;
	struct spelled_event event;
};

static const struct {
	const char *name;
	uint32_t type;
	uint64_t config;
} symbols[] = {
	{ "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
	{ "cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES },
	{ "cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
	{ "branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
	{ "bus-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES },
	{ "stalled-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND },
	{ "stalled-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND },
	{ "ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES },
	{ "cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
	{ "task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK },
	{ "page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
	{ "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
	{ "minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN },
	{ "major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ },
	{ "context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "cpu-migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "alignment-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS },
	{ "emulation-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS },
	{ "cgroup-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES },
};

static const char *const config_names[] = { "config", "config1", "config2" };

bool pmu_file_read(const struct host *host, const char *pmu, const char *file, char *buffer,
		   size_t size)
{
	return file_read_short(buffer, size, "%s/sys/bus/event_source/devices/%s/%s",
			       host_root(host), pmu, file) > 0;
}

/* Words become parts of paths, so none can lead out of a folder. */
static bool is_word(const char *text)
{
	if (!isalnum((unsigned char)*text))
		return false;
	while (isalnum((unsigned char)*text) || (*text && strchr("_-.", *text)))
		text++;
	return !*text;
}

static bool parse_number(const char *text, int base, uint64_t *ret)
{
	char *end;

	errno = 0;
	*ret = strtoull(text, &end, base);
	return isxdigit((unsigned char)*text) && !*end && !errno;
}

static bool parse_raw(const char *text, uint64_t *ret)
{
	return tolower((unsigned char)*text) == 'r' && parse_number(text + 1, 16, ret);
}

static bool parse_symbol(const char *text, struct spelled_event *event)
{
	for (size_t i = 0; i < ARRAY_LEN(symbols); i++) {
		if (strcasecmp(text, symbols[i].name) != 0)
			continue;
		event->request.type = symbols[i].type;
		event->request.config[0] = symbols[i].config;
		if (symbols[i].type == PERF_TYPE_SOFTWARE)
			TEXT_COPY(event->pmu, "software");
		if (strstr(symbols[i].name, "-clock"))
			TEXT_COPY(event->unit, "nanoseconds");
		return true;
	}
	return false;
}

static bool parse_cache(const char *text, struct perf_request *request)
{
	/* In the order of the kernel's ids: caches, then operations, each with its two results. */
	static const char *const caches[] = { "L1-dcache-", "L1-icache-", "LLC-", "dTLB-",
					      "iTLB-",	    "branch-",	  "node-" };
	static const char *const accesses[] = { "loads",	"load-misses", "stores",
						"store-misses", "prefetches",  "prefetch-misses" };

	for (size_t cache = 0; cache < ARRAY_LEN(caches); cache++) {
		size_t length = strlen(caches[cache]);
		int access = strncasecmp(text, caches[cache], length)
				     ? -1
				     : TEXT_LOOKUP(accesses, text + length);

		if (access >= 0) {
			request->type = PERF_TYPE_HW_CACHE;
			request->config[0] =
				cache | (uint64_t)(access / 2) << 8 | (uint64_t)(access % 2) << 16;
			return true;
		}
	}
	return false;
}

static int apply_modifiers(struct speller *speller, const char *letters)
{
	struct perf_request *request = &speller->event.request;

	if (!*letters)
		return 0;
	if (letters[strspn(letters, "ukh")])
		return problem_set(speller->problem, -EINVAL,
				   "its modifiers can be u, k and h, and only cycles:p is precise");
	request->exclude_user = !strchr(letters, 'u');
	request->exclude_kernel = !strchr(letters, 'k');
	request->exclude_hv = !strchr(letters, 'h');
	return 0;
}

/* Spreads value over the bits that a PMU's format file lists, such as "config:0-7,32-35". */
static int deposit(struct speller *speller, const char *key, char *format, uint64_t value)
{
	int field = TEXT_LOOKUP(config_names, strsep(&format, ":"));
	struct cpu_list bits; /* The kernel writes bits as it writes CPUs. */

	if (field < 0 || !format || cpu_list_parse(format, &bits) < 0)
		return problem_set(speller->problem, -EINVAL, "vecmond cannot set the term \"%s\"",
				   key);

	uint64_t *config = &speller->event.request.config[field];
	for (unsigned bit = 0; bit < 64; bit++) {
		if (cpu_list_has(&bits, bit)) {
			*config = (*config & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
			value >>= 1;
		}
	}
	return value ? problem_set(speller->problem, -EINVAL,
				   "the value of \"%s\" has too many bits", key)
		     : 0;
}

/* Applies KEY or KEY=NUMBER. Returns -ENOENT if the PMU has no such field. */
static int apply_field(struct speller *speller, const char *key, const char *text)
{
	struct spelled_event *event = &speller->event;
	char file[SPELLING_MAX + 16], format[128];
	uint64_t value = 1;

	if (!is_word(key))
		return problem_set(speller->problem, -EINVAL, "\"%s\" is not the name of a term",
				   key);
	if (text && !parse_number(text, strncasecmp(text, "0x", 2) ? 10 : 16, &value))
		return problem_set(speller->problem, -EINVAL, "the value of \"%s\" is not a number",
				   key);

	int field = TEXT_LOOKUP(config_names, key);
	if (field >= 0) {
		event->request.config[field] = value;
		return 0;
	}
	TEXT_FORMAT(file, "format/%s", key);
	if (pmu_file_read(speller->host, event->pmu, file, format, sizeof(format)))
		return deposit(speller, key, format, value);
	return problem_set(speller->problem, -ENOENT, "the %s PMU has no term \"%s\"", event->pmu,
			   key);
}

/* Applies an event that the PMU names in sysfs, with its scale and unit. */
static int apply_alias(struct speller *speller, const char *alias)
{
	struct spelled_event *event = &speller->event;
	char file[SPELLING_MAX + 16], text[256], *rest = text;

	TEXT_FORMAT(file, "events/%s", alias);
	if (!pmu_file_read(speller->host, event->pmu, file, text, sizeof(text))) {
		if (!event->missing[0])
			TEXT_FORMAT(event->missing, "this host's %s PMU has no event \"%s\"",
				    event->pmu, alias);
		return 0;
	}
	for (char *value; (value = strsep(&rest, ","));) {
		const char *key = strsep(&value, "=");

		/* A question mark leaves the value to another term. */
		if ((!value || strcmp(value, "?") != 0) && apply_field(speller, key, value) < 0)
			return -EINVAL;
	}
	TEXT_FORMAT(file, "events/%s.scale", alias);
	if (pmu_file_read(speller->host, event->pmu, file, text, sizeof(text)))
		event->scale = strtod(text, NULL);
	TEXT_FORMAT(file, "events/%s.unit", alias);
	if (pmu_file_read(speller->host, event->pmu, file, text, sizeof(text)))
		TEXT_COPY(event->unit, text);
	return 0;
}

static int apply_term(struct speller *speller, char *value)
{
	struct spelled_event *event = &speller->event;
	char *key = strsep(&value, "=");
	uint64_t raw;

	for (char *c = key; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	if (value && strcmp(key, "name") == 0) {
		if (!is_word(value) || strlen(value) >= sizeof(event->name))
			return problem_set(speller->problem, -EINVAL,
					   "its name= must be one word of up to 63 characters");
		TEXT_COPY(event->name, value);
		return 0;
	}
	if (!value && parse_raw(key, &raw)) {
		event->request.config[0] = raw;
		return 0;
	}

	int r = apply_field(speller, key, value);
	if (r != -ENOENT)
		return r;
	if (!value)
		return apply_alias(speller, key);
	return event->missing[0] ? 0 : -EINVAL; /* Nothing is known about an absent PMU's terms. */
}

/* PMU/TERM,.../MODIFIERS */
static int parse_pmu_form(struct speller *speller, char *text)
{
	struct spelled_event *event = &speller->event;
	const char *pmu = strsep(&text, "/");
	char *terms = strsep(&text, "/"), type[32];

	if (!text || !is_word(pmu) || strlen(pmu) >= sizeof(event->pmu))
		return problem_set(speller->problem, -EINVAL,
				   "expected PMU/TERM,.../ with both slashes");
	for (size_t i = 0; pmu[i]; i++)
		event->pmu[i] = (char)tolower((unsigned char)pmu[i]);
	if (pmu_file_read(speller->host, event->pmu, "type", type, sizeof(type)))
		event->request.type = (uint32_t)strtoul(type, NULL, 10);
	else
		TEXT_FORMAT(event->missing, "this host has no PMU called %s", event->pmu);

	for (char *term; (term = strsep(&terms, ","));) {
		if (apply_term(speller, term) < 0)
			return -EINVAL;
	}
	return apply_modifiers(speller, text + (*text == ':'));
}

static void find_tracepoint(struct speller *speller, const char *system, const char *name)
{
	struct spelled_event *event = &speller->event;
	char id[32];

	TEXT_COPY(event->pmu, "tracepoint");
	event->request.type = PERF_TYPE_TRACEPOINT;
	ssize_t r = file_read_short(id, sizeof(id), "%s/sys/kernel/tracing/events/%s/%s/id",
				    host_root(speller->host), system, name);
	if (r < 0)
		TEXT_FORMAT(event->missing, "cannot find it in /sys/kernel/tracing (%s)",
			    strerror((int)-r));
	else
		event->request.config[0] = strtoull(id, NULL, 10);
}

/* NAME[:MODIFIERS] or SYSTEM:TRACEPOINT */
static int parse_plain_form(struct speller *speller, char *rest)
{
	struct perf_request *request = &speller->event.request;
	const char *name = strsep(&rest, ":");

	request->type = PERF_TYPE_RAW;
	if (parse_symbol(name, &speller->event) || parse_cache(name, request) ||
	    parse_raw(name, &request->config[0]))
		return apply_modifiers(speller, rest ? rest : "");
	if (rest && is_word(name) && is_word(rest) && rest[strspn(rest, "ukhp")]) {
		find_tracepoint(speller, name, rest);
		return 0;
	}
	return problem_set(
		speller->problem, -EINVAL,
		"it is neither an event of `vecmond list` nor one in perf's spelling, such "
		"as r01c7, cpu/event=0xc7,umask=0x01/ or context-switches");
}

int spelling_parse(const struct host *host, const char *text, struct problem *problem,
		   struct spelled_event *ret)
{
	struct problem cause;
	struct speller speller = { host, &cause, { .scale = 1, .unit = "events" } };
	char packed[SPELLING_MAX + 1] = "";
	size_t length = 0;

	if (strlen(text) > SPELLING_MAX)
		return problem_set(problem, -EINVAL,
				   "event \"%.40s...\" is longer than %d characters", text,
				   SPELLING_MAX);
	for (const char *c = text; *c; c++) {
		if (!isspace((unsigned char)*c))
			packed[length++] = *c;
	}

	bool fits = length < sizeof(speller.event.name);
	if (fits)
		TEXT_COPY(speller.event.name, packed);
	if ((strchr(packed, '/') ? parse_pmu_form : parse_plain_form)(&speller, packed) < 0)
		return problem_set(problem, -EINVAL, "event \"%s\": %s", text, cause.reason);
	if (!speller.event.name[0])
		return problem_set(problem, -EINVAL,
				   "event \"%s\" is too long for a label: add a name= term", text);
	*ret = speller.event;
	return 0;
}
