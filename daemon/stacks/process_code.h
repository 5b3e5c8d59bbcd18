/* A process's code as the unwinder needs it, with unwind rules from the symbolizer. */
#pragma once

#include "daemon/stacks/address_space.h"
#include "daemon/stacks/machine.h"

/* Starts as zeros. */
struct rule_cache {
	size_t count;
	void *tree;
};

struct process_code {
	struct address_space *space;
	struct symbolizer *symbolizer;
	struct rule_cache *rules;
	bool missed; /* The unwinder was led to an address that is not in the map. */
};

struct code_source process_code_source(struct process_code *code);

/* Looks for CPython in the executable and in libpython, unless it has been found. */
void process_code_find_python(struct process_code *code);

void rule_cache_clear(struct rule_cache *rules);
