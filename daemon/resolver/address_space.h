/* The code that processes have mapped, kept from one question to the next. Any call can block for
 * good. */
#pragma once

#include "daemon/resolver/runtimes/frame_reader.h"
#include "daemon/resolver/runtimes/jit_index.h"
#include "daemon/resolver/symbolizer_client.h"

#include <vecmond/proc.h>

#define SPACES_MAX 256

/* What is looked for in a process's files, when it is first needed. */
enum file_search { SEARCH_INTERPRETER, SEARCH_JIT_LISTS, FILE_SEARCH_COUNT };

/* One executable mapping. */
struct region {
	struct mapping mapping; /* Owns its path, which is empty unless it has a file. */
	char *object;		/* As it is shown. */
	bool has_file;

	bool opened; /* Then file is known. Its descriptor is negative if it cannot be read. */
	struct code_file file;
	bool classified; /* Then file.installed and the next are known. */
	const struct runtime *interpreter;

	bool searched[FILE_SEARCH_COUNT];
};

struct address_space {
	struct task_identity task;
	uint64_t used_ns;
	uint64_t read_ns;
	struct region *regions; /* By address. */
	size_t region_count;
	size_t open_count;

	bool searched[FILE_SEARCH_COUNT]; /* All of its regions have been. */
	struct interpreter interpreter;
	struct jit_index jit;
	const struct runtime *compilers[JIT_LISTS_MAX]; /* For each of its lists, or NULL. */
	const struct runtime
		*user_of_llvm;	 /* A compiler that it has loaded and that has no list. */
	const char *naming_hint; /* How its runtime can be made to name JIT code, or NULL. */

	struct named_stack *last_call; /* The latest stack that had a caller of its own. */
	uint64_t last_call_ns;

	/* Open along with its files. Negative once it has ended. */
	int process;
	int memory;
	bool may_reread;
};

/* Starts as zeros. */
struct address_spaces {
	struct address_space *spaces[SPACES_MAX];
	size_t count;
};

/* NULL without memory. */
struct address_space *address_space_enter(struct address_spaces *all,
					  const struct task_identity *task);
void address_space_leave(struct address_spaces *all, struct address_space *space);

/* Reads the map again, unless it has been read since the space was entered, or the process has
 * ended. Returns whether it did, which leaves no pointer to a region valid. */
bool address_space_reread(struct address_space *space);

struct region *address_space_find(const struct address_space *space, uint64_t address);

/* The region that a capture was in, or NULL. The capture knows its file, which tells a map that is
 * too old or, after an exec, too new. This reads the map again if that could help. */
struct region *address_space_locate(struct address_space *space,
				    const struct code_location *location);

/* Its descriptor is negative if the region has no file that can be read. */
const struct code_file *region_open(struct address_space *space, struct region *region);
void region_close(struct address_space *space, struct region *region);

static inline uint64_t region_offset(const struct region *region, uint64_t address)
{
	return address - region->mapping.start + region->mapping.offset;
}

struct memory_reader address_space_reader(struct address_space *space);

void address_spaces_close_files(struct address_spaces *all);
void address_spaces_done(struct address_spaces *all);
