/* The files of config/events/, which build-aux/embed-events.sh turns into C. */
#pragma once

struct built_in_table {
	const char *file;
	const char *text;
};

/* In order of precedence. Ends with an empty row. */
extern const struct built_in_table built_in_tables[];
