/* A set of CPU numbers, and the kernel's way to write one: "0,2-3,130". */
#pragma once

#include <vecmond/base.h>

#define CPUS_MAX 8192

struct cpu_list {
	uint64_t words[CPUS_MAX / 64];
};

/* An empty text is the empty set. Returns -EINVAL, or -ERANGE for a number past CPUS_MAX. */
int cpu_list_parse(const char *text, struct cpu_list *ret);

void cpu_list_format(const struct cpu_list *list, char *buffer, size_t size);

void cpu_list_add(struct cpu_list *list, unsigned cpu);
bool cpu_list_has(const struct cpu_list *list, unsigned cpu);
unsigned cpu_list_count(const struct cpu_list *list);

/* Returns the lowest member that is at least from, or CPUS_MAX. */
unsigned cpu_list_next(const struct cpu_list *list, unsigned from);

#define CPU_LIST_FOREACH(cpu, list)                                                                \
	for (unsigned cpu = cpu_list_next(list, 0); (cpu) < CPUS_MAX;                              \
	     (cpu) = cpu_list_next(list, (cpu) + 1))
