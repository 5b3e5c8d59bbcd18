#include "daemon/commands/output.h"

#include "daemon/commands/commands.h"
#include "daemon/formats/json/json.h"
#include "daemon/os/log.h"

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
