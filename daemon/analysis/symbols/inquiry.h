/* The work behind an answer, which one of the resolver's workers does. It can block for good. */
#pragma once

#include "daemon/analysis/symbols/resolver.h"
#include "daemon/child.h"

#include <pthread.h>

#define KNOWN_FILES_MAX 128

/* A file that a site was in. The first three fields are as captures give them. */
struct known_file {
	uint64_t device;
	uint64_t inode;
	uint64_t name_hash;
	uint64_t stat_device;
	char path[PATH_SIZE];
};

/* Shared by the workers. Once it is full, each new file replaces the oldest. */
struct known_files {
	pthread_mutex_t lock;
	size_t added;
	struct known_file files[KNOWN_FILES_MAX];
};

/* What a worker keeps between questions. */
struct inquiry {
	struct known_files *known;
	struct child symbolizer; /* Started when first needed. */
};

/* Returns the answer that the question alone gives: a site's base name and offset. */
void answer_init(struct answer *answer, const struct question *question);

/* Adds to such an answer whatever can be learnt. */
void inquiry_work(struct inquiry *inquiry, struct answer *answer);
