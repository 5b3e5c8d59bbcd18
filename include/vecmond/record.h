/* Tables that describe the records of a snapshot, one row for each field. They drive the check of
 * what crosses to the server, the JSON in both directions, what a stranger sees, and the upkeep of
 * the string table. */
#pragma once

#include <vecmond/string_table.h>

enum field_type {
	FIELD_TEXT,	  /* A char array. */
	FIELD_STRING,	  /* A string_id. */
	FIELD_STACK,	  /* A stack_id, shown as a list of frames. */
	FIELD_NAME,	  /* An enumerator, shown by its name. */
	FIELD_FLAG,	  /* A bool. */
	FIELD_COUNT,	  /* An unsigned number of 32 or 64 bits. */
	FIELD_ID,	  /* A number of 32 bits, which are all ones if it is unknown. */
	FIELD_REAL,	  /* A double. */
	FIELD_ESTIMATE,	  /* A double whose later digits are noise. */
	FIELD_SECONDS,	  /* A span in nanoseconds. */
	FIELD_TIME,	  /* CLOCK_REALTIME in nanoseconds, shown as a date. */
	FIELD_DIGITS,	  /* 64 bits, shown as a string since most JSON parsers would round them. */
	FIELD_HEX,	  /* The same in hexadecimal. */
	FIELD_OPERATIONS, /* A struct operations. */
	FIELD_RECORD,	  /* Another record. With no name, its fields stand among this one's. */
	FIELD_LIST,	  /* An array of records, followed by the uint32_t number in use. */
};

/* How JSON shows a field that is zero or empty, or a record that has only such. */
enum field_blank { BLANK_AS_IS, BLANK_IS_NULL, BLANK_IS_LEFT_OUT };

/* Who may see a field, beside the record's owner and administrators. Each level includes the last.
 */
enum field_audience { SHOWN_TO_OWNER, SHOWN_AS_LABEL, SHOWN_TO_ALL };

struct field {
	const char *name; /* In JSON. Any but a record is left out if this is NULL. */
	size_t offset;
	size_t size; /* 0 ends a table. */
	enum field_type type;
	enum field_blank blank;
	enum field_audience audience; /* The fields of a record or a list decide for themselves. */
	size_t limit; /* If not 0, a number or enumerator is below it, and a list no longer. */
	const char *const *names;
	const struct field *fields; /* Of a record, or of a list's. */
};

extern const struct field owner_fields[], site_fields[], frame_fields[], call_stack_fields[],
	finding_fields[], opportunity_fields[], opportunities_fields[], job_finding_fields[],
	job_fields[], hot_site_fields[], process_fields[], workload_fields[], cpu_fields[],
	event_name_fields[], event_fields[], count_fields[], group_fields[], pmu_fields[],
	activity_fields[], hot_function_fields[], hot_functions_fields[], problem_fields[],
	source_fields[], status_fields[];

/* For a value of 1, 4 or 8 bytes that is no double. */
uint64_t field_get(const struct field *field, const void *value);
void field_set(const struct field *field, void *value, uint64_t number);

static inline uint32_t *list_length(const struct field *field, const void *list)
{
	return (uint32_t *)((char *)list + field->size);
}

static inline void *list_item(const struct field *field, const void *list, size_t index)
{
	return (char *)list + index * (field->size / field->limit);
}

/* Whether a record from another process is safe to use. Text that is not valid is repaired. */
bool record_check(const struct field fields[], void *record);

/* Makes unknown every field that has a narrower audience than this. */
void record_conceal(const struct field fields[], void *record, enum field_audience audience);

/* Gives a record the ids that its strings have in another table. */
void record_move_strings(const struct field fields[], void *record, const struct string_table *from,
			 struct string_table *to);
