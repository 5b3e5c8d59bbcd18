/* Opportunities as people read them, for one process or for several together. */
#pragma once

#include <vecmond/opportunity.h>

struct gain;
struct snapshot;
struct vector_unit;

/* total_ns is the process's sampled time. */
struct opportunity opportunity_of(const struct gain *gain, uint64_t total_ns,
				  const struct vector_unit *unit, struct string_table *strings);

/* Puts one in its place. It is left out if the list is full of larger ones. */
void opportunities_insert(struct opportunities *list, const struct opportunity *opportunity);

/* sum is about sum_ns of sampled time, and term about term_ns more. Afterwards sum is about both.
 * A process without opportunities must be added too, since it thins the others' shares. */
void opportunities_add(struct opportunities *sum, uint64_t sum_ns, const struct opportunities *term,
		       uint64_t term_ns);

/* Of all the snapshot's processes together. */
struct opportunities opportunities_of_all(const struct snapshot *snapshot);
