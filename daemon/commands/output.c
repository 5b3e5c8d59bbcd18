#include "daemon/commands/output.h"

#include "daemon/commands/commands.h"
#include "daemon/formats/json/json.h"
#include "daemon/os/log.h"

#include <vecmond/opportunity.h>
#include <vecmond/text.h>

#include <errno.h>
#include <string.h>

#define COLUMNS 96

void print_paragraph(FILE *stream, const char *lead, const char *text)
{
	int indent = fprintf(stream, "%s", lead), column = indent;

	for (bool first = true; *text; first = false) {
		int length = 0;

		for (bool quoted = false; text[length] && (quoted || text[length] != ' '); length++)
			quoted ^= text[length] == '`';
		if (!first && column + 1 + length > COLUMNS)
			column = fprintf(stream, "\n%*s", indent, "") - 1;
		else if (!first)
			column += fprintf(stream, " ");
		column += fprintf(stream, "%.*s", length, text);
		text += length + (text[length] == ' ');
	}
	fputc('\n', stream);
}

void word_flop_rate(double flops_per_second, char text[static RATE_TEXT_SIZE])
{
	const char *prefix = "MGTPE";
	double rate = flops_per_second / 1e6;

	for (; rate >= 999.5 && prefix[1]; prefix++)
		rate /= 1000;
	text_format(text, RATE_TEXT_SIZE, "%.*f %cFLOP/s", rate < 99.95, rate, *prefix);
}

void word_gain(const struct opportunity *opportunity, char text[static GAIN_TEXT_SIZE])
{
	if (opportunity->gain_at_most <= 1)
		text[0] = '\0';
	else if (opportunity->gain_likely <= 1)
		snprintf(text, GAIN_TEXT_SIZE, "at most %.1f times as fast",
			 opportunity->gain_at_most);
	else
		snprintf(text, GAIN_TEXT_SIZE, "likely %.1f times as fast, at most %.1f",
			 opportunity->gain_likely, opportunity->gain_at_most);
}

void word_bound(const struct opportunity *opportunity, char text[static GAIN_TEXT_SIZE])
{
	static const char *const limits[BOUND_COUNT] = {
		[BOUND_UNKNOWN] = "",
		[BOUND_MEMORY] = "memory",
		[BOUND_DEPENDENCY] = "a dependency between passes",
		[BOUND_BRANCHES] = "branches or indexed stores",
		[BOUND_THROUGHPUT] = "throughput",
	};

	if (opportunity->bound != BOUND_UNKNOWN && opportunity->flops_per_byte > 0)
		snprintf(text, GAIN_TEXT_SIZE, "%s, at %.2g FLOPs for each byte",
			 limits[opportunity->bound], opportunity->flops_per_byte);
	else
		snprintf(text, GAIN_TEXT_SIZE, "%s", limits[opportunity->bound]);
}

int json_print(cJSON *taken, FILE *stream)
{
	CLEANUP(cJSON_Deletep) cJSON *tree = taken;
	CLEANUP(freep) char *text = tree ? cJSON_Print(tree) : NULL;

	if (!text)
		return -ENOMEM;
	fprintf(stream, "%s\n", text);
	return 0;
}

int output_finish(int error)
{
	if (error >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
		error = errno ? -errno : -EIO;
	if (error >= 0)
		return EXIT_SUCCESS;
	log_error("cannot write the output: %s", strerror(-error));
	return EXIT_FAILURE;
}

int output_refuse_settings(int error, const struct problem *problem)
{
	log_problem(LOG_ERR, NULL, problem);
	return error == -ENOMEM ? EXIT_FAILURE : EXIT_USAGE;
}
