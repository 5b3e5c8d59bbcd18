/* vecmond list: the events of this CPU, or of a named microarchitecture. */
#include "daemon/commands/list/listing.h"

#include "daemon/commands/commands.h"
#include "daemon/commands/output.h"
#include "daemon/os/log.h"

#include <vecmond/text.h>

#include <string.h>

static const char usage[] =
	"Usage: vecmond list [--microarch NAME] [--json] [--config FILE]\n"
	"                    [--set SECTION.KEY=VALUE]...\n"
	"       vecmond list --microarchs [--json]\n"
	"Lists the events that this CPU can count, and what to use in place of those that it\n"
	"cannot.\n"
	"\n"
	"  --microarch NAME   list another microarchitecture\n"
	"  --microarchs       print the names of all that have a table\n"
	"  --json             print JSON, with every encoding\n";

static const struct option options[] = {
	{ "microarch", required_argument, NULL, 'm' },
	{ "microarchs", no_argument, NULL, 'a' },
	{ "json", no_argument, NULL, 'j' },
	{ 0 },
};

struct list_request {
	const char *microarch;
	bool names_only;
	bool json;
};

struct names {
	char items[256][32];
	size_t count;
};

static int add_name(void *context, const struct event_table *table, const struct table_model *model)
{
	struct names *names = context;

	(void)table;
	for (size_t i = 0; i < names->count; i++) {
		if (strcmp(names->items[i], model->microarch) == 0)
			return 0;
	}
	if (names->count < ARRAY_LEN(names->items))
		text_copy(names->items[names->count++], sizeof(names->items[0]), model->microarch);
	return 0;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

static int print_names(const struct names *names, bool as_json)
{
	if (!as_json) {
		for (size_t i = 0; i < names->count; i++)
			puts(names->items[i]);
		return 0;
	}

	struct json_builder json = json_start();
	json_open_array(&json, "microarchs");
	for (size_t i = 0; i < names->count; i++)
		json_put_text(&json, NULL, names->items[i]);
	json_close(&json);
	return json_print(json_finish(&json), stdout);
}

static int list_names(const struct counter_settings *settings, bool json)
{
	struct names names = { .count = 0 };
	struct problem problem;

	int r = event_tables_visit(settings->table_directory, add_name, &names, &problem);
	if (r < 0)
		return output_refuse_settings(r, &problem);
	qsort(names.items, names.count, sizeof(names.items[0]), compare_names);
	return output_finish(print_names(&names, json));
}

static int list_events(const char *root, const struct counter_settings *settings,
		       const struct list_request *request)
{
	CLEANUP(host_freep) struct host *host = NULL;
	CLEANUP(freep) struct listing *listing = NULL;
	struct problem problem = { .reason = "out of memory" };

	int r = host_new(root, &host);
	if (r >= 0)
		r = listing_new(host, settings, request->microarch, &problem, &listing);
	if (r < 0)
		return output_refuse_settings(r, &problem);
	if (request->json)
		return output_finish(listing_print_json(listing, stdout));
	listing_print_text(listing, stdout);
	return output_finish(0);
}

int command_list(int argc, char *argv[], const struct platform *platform)
{
	CLEANUP(command_line_done)
	struct command_line line = { .usage = usage, .options = options };
	CLEANUP(settings_freep) struct settings *settings = NULL;
	struct list_request request = { 0 };
	struct problem problem = { 0 };
	int option;

	while ((option = command_line_next(&line, argc, argv)) >= 0) {
		request.microarch = option == 'm' ? optarg : request.microarch;
		request.names_only |= option == 'a';
		request.json |= option == 'j';
	}
	if (option != COMMAND_LINE_END)
		return command_line_exit_status(option);
	if (optind < argc) {
		log_error("list takes no operand; for another CPU, write --microarch %s",
			  argv[optind]);
		return EXIT_USAGE;
	}

	int r = settings_load(&line.origin, &problem, &settings);
	if (r < 0)
		return output_refuse_settings(r, &problem);
	return request.names_only ? list_names(&settings->counters, request.json)
				  : list_events(platform->root, &settings->counters, &request);
}
