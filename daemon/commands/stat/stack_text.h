/* A call stack in the text report. */
#pragma once

#include <vecmond/finding.h>

/* One frame a line, from the leaf, with lead before the first. Runs of library frames are folded.
 */
void stack_print(const struct string_table *strings, const struct call_stack *stack,
		 const char *lead, FILE *stream);
