/* The code that processes have mapped, kept from one stack to the next. Any call can block for
 * good. */
#pragma once

#include "daemon/resolver/code_names.h"
#include "daemon/stacks/cpython.h"
#include "daemon/stacks/named_stack.h"

#include <vecmond/capture.h>
#include <vecmond/finding.h>
#include <vecmond/proc.h>

#define SPACES_MAX 256

struct region {
	struct mapping mapping; /* Owns its path. */
	char *object;		/* As it is shown. */
	bool has_file;
	bool opened; /* Then fd is the file, or negative, and the next two are known. */
	int fd;
	uint64_t file[3]; /* As in struct name_key. */
	bool installed;	  /* It is not the user's own. */
};

struct address_space {
	struct task_identity task;
	uint64_t used_ns;
	uint64_t read_ns;
	struct region *regions; /* Executable ones, by address. */
	size_t region_count;
	size_t open_count;
	struct cpython python;

	struct named_stack *last_call; /* The latest stack that had a caller of its own. */
	uint64_t last_call_ns;

	/* Between address_space_enter() and address_space_leave(). Negative once it has ended. */
	int process;
	int memory;
	bool may_reread;
};

/* Starts as zeros. */
struct address_spaces {
	struct address_space *spaces[SPACES_MAX];
};

static inline bool is_same_image(const struct task_identity *a, const struct task_identity *b)
{
	return a->pid == b->pid && a->start_ns == b->start_ns && a->exec_id == b->exec_id;
}

/* NULL without memory. */
struct address_space *address_space_enter(struct address_spaces *all,
					  const struct task_identity *task);
void address_space_leave(struct address_spaces *all, struct address_space *space);

/* Reads the map again, unless it has been read since the space was entered, or the process has
 * ended. Returns whether it did, which leaves no pointer to a region valid. */
bool address_space_reread(struct address_space *space);

struct region *address_space_find(const struct address_space *space, uint64_t address);

/* Its descriptor is negative if the region has no file that can be read. */
struct code_file region_open(struct address_space *space, struct region *region);

static inline uint64_t region_offset(const struct region *region, uint64_t address)
{
	return address - region->mapping.start + region->mapping.offset;
}

struct memory_reader address_space_reader(struct address_space *space);

void address_spaces_close_files(struct address_spaces *all);
void address_spaces_done(struct address_spaces *all);
