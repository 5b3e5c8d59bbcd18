/* The collector's end of the exchange with the symbolizer, and what it has learnt from it. Any call
 * can block. */
#pragma once

#include "daemon/os/child.h"
#include "daemon/resolver/code_cache.h"
#include "daemon/symbolizer/protocol.h"

#include <vecmond/named_stack.h>

/* A file that a process has mapped, or a copy of a JIT compiler's image. */
struct code_file {
	struct code_id id;
	int fd;
	bool is_image;
	int process;			/* Its folder in /proc, or negative once it has ended. */
	const char *path;		/* Empty for an image. */
	bool installed;			/* It is not the user's own, and so gets no lines. */
	const struct runtime *compiler; /* Of an image, if it is known. */
};

/* The frames at a stretch of code, innermost first: the user's inlined functions, if any, and then
 * the symbol's own. They have no object and no offset yet. */
struct code_names {
	struct stretch stretch;
	unsigned count;
	struct named_frame frames[];
};

struct code_rule {
	struct stretch stretch;
	struct unwind_rule rule;
};

/* Starts as zeros. The process is started when first needed. */
struct symbolizer {
	struct child child;
	bool failed; /* A request has had no reply. No other is sent until the next tidying. */
	struct code_cache names;
	struct code_cache rules;
};

/* Waits for the reply. A symbolizer that fails or is late is ended. debug_fd may be -1. */
int symbolizer_ask(struct symbolizer *symbolizer, const struct symbolizer_request *request, int fd,
		   int debug_fd, struct symbolizer_reply *ret);

/* Each adds to its cache what can be learnt. The first takes up to REQUEST_OFFSETS_MAX offsets. */
void symbolizer_learn_names(struct symbolizer *symbolizer, const struct code_file *file,
			    const uint64_t offsets[], size_t count);
void symbolizer_learn_rule(struct symbolizer *symbolizer, const struct code_file *file,
			   uint64_t offset);

/* Between questions: reaps a process that has ended, as an idle one does, and bounds the caches. */
void symbolizer_tidy(struct symbolizer *symbolizer);
void symbolizer_done(struct symbolizer *symbolizer);
