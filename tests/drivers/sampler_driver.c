/* sampler-driver [target=PID] [burst] [ORDER]...: runs the sampler alone, and checks each capture
 * of the pattern and landmark workloads. It answers each line of input with a line of JSON, after
 * obeying the line as a further order unless it is empty. The orders are:
 *
 *   SECTION.KEY=VALUE                                a setting
 *   follow=NAME, program=NAME, arithmetic=NAME       follow the commands that begin so; - for none
 *   watch=PID, list=PID, everyone=1                  ask for stacks; 0 takes that back */
#include "tests/drivers/landmark_check.h"
#include "tests/fakes/simd_kernel.h"
#include "tests/workloads/pattern.h"

#include <vecmond/host.h>
#include <vecmond/inspect.h>
#include <vecmond/sampler.h>
#include <vecmond/settings.h>
#include <vecmond/text.h>

#include <cJSON.h>
#include <poll.h>
#include <string.h>

#define OVERRIDES_MAX 256

struct driver {
	struct host *host;
	struct sampler *sampler;
	bool burst;
	char followed[16];
	enum reach reach;
	bool only_arithmetic;
	char *overrides[OVERRIDES_MAX];
	size_t override_count;
	struct capture previous; /* Only its CPU and time are used. */
	cJSON *commands;	 /* Sums by the name of the process. */
};

static cJSON *member(cJSON *object, const char *name)
{
	cJSON *found = cJSON_GetObjectItemCaseSensitive(object, name);

	return found ? found : cJSON_AddObjectToObject(object, name);
}

static void add(cJSON *object, const char *name, double amount)
{
	cJSON *sum = cJSON_GetObjectItemCaseSensitive(object, name);

	if (sum)
		cJSON_SetNumberHelper(sum, sum->valuedouble + amount);
	else
		cJSON_AddNumberToObject(object, name, amount);
}

/* -1 if the task was not in a holding loop, whose three instructions surround the marker. */
static int find_phase(const struct capture *capture)
{
	static const int x86[] = { 2, -8, -11 }, arm64[] = { 4, -8, -12 };

	for (size_t i = 0; i < ARRAY_LEN(x86); i++) {
		int at = capture->isa == ISA_ARM64 ? arm64[i] : x86[i];
		uint64_t word;

		memcpy(&word, capture->code.bytes + CAPTURE_CODE_BEFORE + at, sizeof(word));
		if (word - PATTERN_MARKER < PATTERN_PHASES)
			return (int)(word - PATTERN_MARKER);
	}
	return -1;
}

static bool holds_pattern(const struct vector_registers *registers, uint32_t tid, unsigned phase)
{
	unsigned mask_bytes = registers->sve_bytes ? registers->vector_bytes / 8 : 8;

	for (unsigned row = 0; row < registers->vector_count; row++)
		for (unsigned i = 0; i < registers->vector_bytes; i++)
			if (registers->vectors[row][i] != pattern_byte(tid, phase, row, i))
				return false;
	for (unsigned row = 0; row < registers->mask_count; row++)
		for (unsigned i = 0; i < mask_bytes; i++)
			if ((uint8_t)(registers->masks[row] >> 8 * i) !=
			    pattern_byte(tid, phase, PATTERN_MASK_ROW + row, i))
				return false;
	return !registers->has_control || registers->control == pattern_control(tid, phase);
}

static void count_registers(cJSON *sums, const struct capture *capture)
{
	const struct vector_registers *registers = capture->registers;
	int phase = find_phase(capture);
	char shape[32];

	add(sums, "registers", 1);
	if (phase < 0)
		return;
	add(sums, holds_pattern(registers, capture->task.tid, phase) ? "right" : "wrong", 1);
	snprintf(shape, sizeof(shape), "%ux%u+%u", registers->vector_count, registers->vector_bytes,
		 registers->mask_count);
	add(member(sums, "shapes"), shape, 1);
}

static void count_extras(cJSON *sums, const struct capture *capture)
{
	struct observation seen;
	char name[32];

	inspect(capture, &seen);
	add(sums, "eligible", seen.lanes > 0);
	add(sums, "nan", seen.nan.lanes > 0);
	add(sums, "skipped", capture->skipped);
	add(sums, "stacks", capture->stack != NULL);
	add(sums, landmark_check_stack(capture->stack), 1);
	TEXT_FORMAT(name, "waiting_%s", landmark_check_stack(capture->waiting_stack));
	add(sums, name, 1);
}

static void follow(struct driver *driver, const struct capture *capture)
{
	if (driver->followed[0] && text_after(capture->task.command, driver->followed))
		(driver->only_arithmetic ? sampler_follow_arithmetic : sampler_follow)(
			driver->sampler, capture, driver->reach, clock_ns(CLOCK_MONOTONIC));
}

static bool is_in_step(struct driver *driver, const struct capture *capture)
{
	struct capture previous = TAKE(driver->previous, *capture);

	return previous.cpu != capture->cpu &&
	       llabs((int64_t)(capture->time_ns - previous.time_ns)) < (int64_t)NS_PER_MS;
}

static void count_capture(void *context, const struct capture *capture)
{
	static const char *const isas[] = { "unknown", "x86-64", "x86-32", "arm64" };
	struct driver *driver = context;
	cJSON *sums = member(driver->commands, capture->task.command);
	const struct code_location *location = &capture->location;

	add(sums, "seconds", ns_to_seconds(capture->weight_ns));
	add(sums, capture->in_kernel ? "kernel" : "user", 1);
	add(sums, "in_step", is_in_step(driver, capture));
	count_extras(sums, capture);
	follow(driver, capture);
	if (capture->in_kernel)
		return;
	add(member(sums, "isas"), isas[capture->isa], 1);
	add(member(sums, "objects"),
	    location->mapping == MAPPING_ANONYMOUS ? "[anonymous]" : location->name, 1);
	if (capture->registers)
		count_registers(sums, capture);
	if (driver->burst)
		sampler_burst(driver->sampler, capture->cpu, clock_ns(CLOCK_MONOTONIC));
}

static void add_status(cJSON *object, const struct source_status *status)
{
	cJSON_AddBoolToObject(object, "up", status->up);
	cJSON_AddStringToObject(object, "backend", status->backend);
	cJSON_AddStringToObject(object, "reason", status->problem.reason);
	cJSON_AddStringToObject(object, "remedy", status->problem.remedy);
}

static void add_totals(cJSON *object, const struct sampler_totals *totals)
{
	cJSON_AddBoolToObject(object, "sampled", totals->sampled);
	add(object, "registers", (double)totals->register_samples);
	add(object, "unobserved", ns_to_seconds(totals->unobserved_ns));
	add(object, "bursts", (double)totals->bursts);
	add(object, "bursts_refused", (double)totals->bursts_refused);
	add(object, "cost", ns_to_seconds(totals->cost_ns));
	for (enum miss miss = 0; miss < MISS_COUNT; miss++)
		add(object, miss_names[miss], (double)totals->misses[miss]);
}

static void report(struct driver *driver)
{
	struct source_status instructions, registers;
	cJSON *root = cJSON_CreateObject();

	sampler_status(driver->sampler, &instructions, &registers);
	add_status(member(root, "instructions"), &instructions);
	add_status(member(root, "registers"), &registers);
	cJSON_AddBoolToObject(root, "responsive", sampler_responsive(driver->sampler));
	add(root, "time", ns_to_seconds(clock_ns(CLOCK_MONOTONIC)));
	cJSON_AddItemReferenceToObject(root, "commands", driver->commands);
	CPU_LIST_FOREACH(cpu, host_online(driver->host)) {
		char number[16];

		snprintf(number, sizeof(number), "%u", cpu);
		add_totals(member(member(root, "cpus"), number),
			   sampler_totals(driver->sampler, cpu));
	}

	CLEANUP(freep) char *text = cJSON_PrintUnformatted(root);
	puts(text);
	fflush(stdout);
	cJSON_Delete(root);
}

static void add_override(struct driver *driver, const char *text)
{
	if (driver->override_count == OVERRIDES_MAX)
		abort();
	driver->overrides[driver->override_count++] = strdup(text);
}

/* Returns false for a setting, which the caller has yet to apply. */
static bool obey(struct driver *driver, const char *order)
{
	const char *value = strchrnul(order, '=') + 1;
	struct stack_watch watch = { .python = landmark_layout };

	if (text_after(order, "follow=") || text_after(order, "program=") ||
	    text_after(order, "arithmetic=")) {
		TEXT_COPY(driver->followed, value);
		driver->reach = text_after(order, "program=") ? REACH_PROGRAM : REACH_THREAD;
		driver->only_arithmetic = text_after(order, "arithmetic=");
	} else if (text_after(order, "watch=")) {
		watch.pid = strtoul(value, NULL, 10);
		sampler_watch_stacks(driver->sampler, &watch, watch.pid != 0);
	} else if (text_after(order, "list=")) {
		watch.pid = strtoul(value, NULL, 10);
		sampler_profile(driver->sampler, false, &watch, watch.pid != 0);
	} else if (text_after(order, "everyone=")) {
		sampler_profile(driver->sampler, *value == '1', NULL, 0);
	} else {
		add_override(driver, order);
		return false;
	}
	return true;
}

static void configure(struct driver *driver)
{
	struct settings_origin origin = { "/dev/null", (const char *const *)driver->overrides,
					  driver->override_count };
	CLEANUP(settings_freep) struct settings *settings = NULL;
	struct problem problem;

	if (settings_load(&origin, &problem, &settings) < 0) {
		fprintf(stderr, "%s\n", problem.reason);
		exit(2);
	}
	sampler_configure(driver->sampler, &settings->sampler);
}

static void serve(struct driver *driver)
{
	struct pollfd fds[] = { { STDIN_FILENO, POLLIN, 0 },
				{ sampler_fd(driver->sampler), POLLIN, 0 } };
	char line[512];

	setvbuf(stdin, NULL, _IONBF, 0);
	for (uint64_t wait_ns = 0;;) {
		poll(fds, ARRAY_LEN(fds), (int)(wait_ns / NS_PER_MS));
		wait_ns = sampler_drain(driver->sampler, clock_ns(CLOCK_MONOTONIC));
		if (!fds[0].revents)
			continue;
		if (!fgets(line, sizeof(line), stdin))
			return;
		line[strcspn(line, "\n")] = '\0';
		if (line[0] && !obey(driver, line))
			configure(driver);
		host_refresh(driver->host);
		sampler_maintain(driver->sampler, clock_ns(CLOCK_MONOTONIC));
		report(driver);
	}
}

int main(int argc, char *argv[])
{
	struct driver driver = { .commands = cJSON_CreateObject() };
	struct sampler_options options = { .handler = count_capture,
					   .context = &driver,
					   .backend = simd_kernel_from_environment() };

	for (int i = 1; i < argc; i++) {
		const char *target = text_after(argv[i], "target=");

		if (target)
			options.target = (pid_t)strtol(target, NULL, 10);
	}
	if (host_new("", &driver.host) < 0)
		abort();
	options.host = driver.host;
	if (sampler_new(&options, &driver.sampler) < 0)
		abort();

	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "burst") == 0)
			driver.burst = true;
		else if (!text_after(argv[i], "target="))
			obey(&driver, argv[i]);
	}
	configure(&driver);
	serve(&driver);

	sampler_free(driver.sampler);
	host_free(driver.host);
	cJSON_Delete(driver.commands);
	while (driver.override_count > 0)
		free(driver.overrides[--driver.override_count]);
	return 0;
}
