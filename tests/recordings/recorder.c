/* corpus-recorder FILE: samples every other process of its PID namespace, and writes a recording.
 * tests/e2e/record_corpus.py starts it beside one program, and gives it orders, one on each line:
 *
 *   wait SECONDS    record that many more seconds of the program's CPU time, and then print a line
 *   part SECONDS    the same, in a new part of the recording
 *
 * It prints a first line when it is ready, records between orders too, and ends with its input. */
#include "tests/recordings/recording.h"

#include <vecmond/host.h>
#include <vecmond/sampler.h>
#include <vecmond/settings.h>
#include <vecmond/text.h>

#include <err.h>
#include <poll.h>

#define DRAIN_PAUSE_MS 20

struct recorder {
	struct recording_writer *writer;
	struct sampler *sampler;
	uint64_t recorded_ns;
	uint64_t wanted_ns; /* 0 while there is no order. */
};

static void take(void *context, const struct capture *capture)
{
	struct recorder *recorder = context;

	recording_write(recorder->writer, capture);
	recorder->recorded_ns += capture->weight_ns;
}

static void configure(struct sampler *sampler)
{
	static const char *const dense[] = { "sampler.rate=997", "sampler.burst_rate=997",
					     "sampler.budget=50%" };
	struct settings_origin origin = { "/dev/null", dense, ARRAY_LEN(dense) };
	CLEANUP(settings_freep) struct settings *settings = NULL;
	struct source_status instructions, registers;
	struct problem problem;

	if (settings_load(&origin, &problem, &settings) < 0)
		errx(1, "%s", problem.reason);
	sampler_configure(sampler, &settings->sampler);
	sampler_status(sampler, &instructions, &registers);
	if (!registers.up)
		errx(1, "%s", registers.problem.reason);
}

/* Returns false at the end of the input. */
static bool read_order(struct recorder *recorder)
{
	char line[64];

	if (!fgets(line, sizeof(line), stdin))
		return false;

	const char *seconds = text_after(line, "part ");
	if (seconds)
		recording_begin_part(recorder->writer);
	else if (!(seconds = text_after(line, "wait ")))
		errx(2, "unknown order: %s", line);
	recorder->wanted_ns = recorder->recorded_ns + 1 + (uint64_t)(strtod(seconds, NULL) * 1e9);
	return true;
}

static void record(struct recorder *recorder)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };

	while (poll(&input, 1, DRAIN_PAUSE_MS) <= 0 || read_order(recorder)) {
		sampler_drain(recorder->sampler, clock_ns(CLOCK_MONOTONIC));
		if (recorder->wanted_ns && recorder->recorded_ns >= recorder->wanted_ns) {
			recorder->wanted_ns = 0;
			puts("done");
			fflush(stdout);
		}
	}
}

int main(int argc, char *argv[])
{
	struct recorder recorder = { 0 };
	struct sampler_options options = { .handler = take, .context = &recorder };
	struct host *host;

	if (argc != 2)
		errx(2, "usage: corpus-recorder FILE");
	if (!(recorder.writer = recording_create(argv[1])))
		err(1, "%s", argv[1]);
	if (host_new("", &host) < 0)
		errx(1, "cannot read the host's CPUs");
	options.host = host;
	if (sampler_new(&options, &recorder.sampler) < 0)
		errx(1, "cannot make a sampler");
	configure(recorder.sampler);
	puts("ready");
	fflush(stdout);
	record(&recorder);
	sampler_free(recorder.sampler);
	host_free(host);
	return recording_close(recorder.writer) ? 0 : 1;
}
