/* Finds the value that most of a stream has, with one counter and no table (Boyer and Moore).
 *
 * The caller keeps a candidate, and a lead that starts at 0. Given A B A A C, the candidate ends as
 * A with a lead of 1. If no value has a majority, the candidate is any one of them. */
#pragma once

#include <vecmond/base.h>

/* Counts one vote. Returns true if the caller must now make this vote's value its candidate. */
static inline bool majority_vote(uint64_t *lead, bool is_for_candidate)
{
	bool is_vacant = *lead == 0;

	if (is_vacant || is_for_candidate)
		++*lead;
	else
		--*lead;
	return is_vacant;
}

/* The file that most of some hits are in, as location_file() numbers it. Starts as all zeros. */
struct file_vote {
	uint64_t file;
	uint64_t lead;
};

static inline void file_vote_add(struct file_vote *vote, uint64_t file)
{
	if (majority_vote(&vote->lead, vote->file == file))
		vote->file = file;
}
