/* Reads a stored JSON document: a state file, or a report of `stat`. It is an object with a
 * "format_version". A tree takes up to 40 times the room of its text, so the text is measured as it
 * is read, and members that nobody wants are passed over. */
#pragma once

#include <vecmond/problem.h>

#include <cjson/cJSON.h>

struct document_format {
	int version_max;
	/* If not NULL, the only top-level array or object that is wanted. Others read as empty. */
	const char *member;
	/* Of what is wanted. */
	unsigned mib_max;
	unsigned values_max;
};

/* Returns the document's format version, which is at least 1. Otherwise problem has a reason that
 * can follow "FILE: ", and the error is -EBADMSG for other content, -EFBIG past a limit,
 * -EPROTONOSUPPORT for a later version, -ENOMEM, or that of reading. */
int document_read(FILE *stream, const struct document_format *format, struct problem *problem,
		  cJSON **ret);

/* As values_max counts them. */
size_t document_count_values(const char *text);
