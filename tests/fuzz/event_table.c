/* Any text is refused with its place, or gives a table whose indexes all lead somewhere. */
#include <vecmond/event_table.h>
#include <vecmond/text.h>

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct event_table table;
	struct problem problem = { 0 };
	char text[64];

	if (event_table_parse("f", (const char *)data, size, &problem, &table) < 0) {
		assert(text_after(problem.reason, "f:"));
		return 0;
	}
	for (size_t i = 0; i < table.native_count; i++)
		assert(table.natives[i].group < table.group_count);
	for (const struct table_event *event = table.events;
	     event < table.events + table.event_count; event++) {
		assert(event->term_count > 0);
		for (size_t i = 0; i < event->term_count; i++)
			assert(event->terms[i].index < table.native_count &&
			       event->terms[i].weight > 0);
		table_event_natives(&table, event, text, sizeof(text));
		table_event_groups(&table, event, text, sizeof(text));
	}
	return 0;
}
