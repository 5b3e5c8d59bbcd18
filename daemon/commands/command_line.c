#include "daemon/commands/commands.h"

#include "daemon/os/log.h"

#include <vecmond/text.h>

#include <string.h>

#define OPTIONS_MAX 24

enum { OPTION_VERSION = 0x1000, OPTION_CONFIG, OPTION_LISTEN, OPTION_SET };

static const struct option common_options[] = {
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, OPTION_VERSION },
	{ "config", required_argument, NULL, OPTION_CONFIG },
	{ "config.file", required_argument, NULL, OPTION_CONFIG },
	{ "listen", required_argument, NULL, OPTION_LISTEN },
	{ "web.listen-address", required_argument, NULL, OPTION_LISTEN },
	{ "set", required_argument, NULL, OPTION_SET },
};

bool command_line_override(struct command_line *line, const char *text)
{
	struct settings_origin *origin = &line->origin;
	const char **grown =
		reallocarray((void *)origin->overrides, origin->override_count + 1, sizeof(*grown));
	if (!grown)
		return false;
	grown[origin->override_count++] = text;
	origin->overrides = grown;
	return true;
}

/* Every --listen goes into one override, which replaces the file's list. */
static bool add_listen(struct command_line *line, const char *address)
{
	char *joined;

	if (asprintf(&joined, "%s%s%s", line->listen ? line->listen : "http.listen",
		     line->listen ? "," : "=", address) < 0)
		return false;
	free(line->listen);
	line->listen = joined;
	return true;
}

static int next_option(const struct command_line *line, int argc, char *argv[])
{
	struct option options[OPTIONS_MAX] = { 0 };
	size_t count = ARRAY_LEN(common_options);
	const char *own = line->letters ? line->letters : "";
	char letters[64];

	memcpy(options, common_options, sizeof(common_options));
	for (const struct option *o = line->options; o && o->name && count + 1 < OPTIONS_MAX; o++)
		options[count++] = *o;

	/* A leading plus, which stops at the first operand, has to stay in front. */
	snprintf(letters, sizeof(letters), "%s:h%s", own[0] == '+' ? "+" : "",
		 own + (own[0] == '+'));
	return getopt_long(argc, argv, letters, options, NULL);
}

int command_line_next(struct command_line *line, int argc, char *argv[])
{
	for (bool stored = true; stored;) {
		int option = next_option(line, argc, argv);

		switch (option) {
		case 'h':
			fputs(line->usage, stdout);
			return COMMAND_LINE_DONE;
		case OPTION_VERSION:
			puts(PACKAGE_STRING);
			return COMMAND_LINE_DONE;
		case OPTION_CONFIG:
			line->origin.path = optarg;
			break;
		case OPTION_LISTEN:
			stored = add_listen(line, optarg);
			break;
		case OPTION_SET:
			stored = command_line_override(line, optarg);
			break;
		case ':':
			log_error("%s needs a value; see --help", argv[optind - 1]);
			return COMMAND_LINE_WRONG;
		case '?':
			if (text_after(argv[optind - 1], "--"))
				log_error("unknown option %s; see --help", argv[optind - 1]);
			else
				log_error("unknown option -%c; see --help", optopt);
			return COMMAND_LINE_WRONG;
		case -1:
			stored = !line->listen || command_line_override(line, line->listen);
			if (stored)
				return COMMAND_LINE_END;
			break;
		default:
			return option;
		}
	}
	log_error("out of memory");
	return COMMAND_LINE_FAILED;
}

void command_line_done(struct command_line *line)
{
	free((void *)line->origin.overrides);
	free(line->listen);
}
