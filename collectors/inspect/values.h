/* Sorts floating-point lanes into classes by their bits. */
#pragma once

#include <vecmond/inspect.h>

/* Each set has a bit for a lane. */
struct lane_classes {
	uint64_t nan;
	uint64_t inf;
	uint64_t subnormal;
	uint64_t zero;
	uint64_t negative;
	uint64_t bare; /* A quiet NaN with no payload. */
};

/* Adds the value at bytes, as `lane`, to the sets that it belongs to. */
void value_classify(enum element element, const uint8_t *bytes, uint64_t lane,
		    struct lane_classes *classes);

/* Counts the NaN at bytes. */
void value_add_mark(enum element element, const uint8_t *bytes, struct nan_marks *marks);

/* Sets the observation's resting_nan and missing_value. in_use has a bit for each register that
 * the window reads or writes. */
void values_find_resting(const struct capture *capture, uint64_t in_use,
			 struct observation *observation);
