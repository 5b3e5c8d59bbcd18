/* The lines of vecmond.conf that would mute a finding, for an operator to paste. */
#pragma once

#include <vecmond/finding.h>

#define SILENCE_SECTION_SIZE 1200

/* Other people's names are escaped and quoted, so that each stays one value and matches itself. */
void silence_section(const struct string_table *strings, const struct finding *finding,
		     char ret[SILENCE_SECTION_SIZE]);
