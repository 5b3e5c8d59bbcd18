/* Chooses the one instruction that stands for a function in a list of hot sites.
 *
 * main() fills an array, and then works on it in a second loop. The first sample makes an
 * instruction of the first loop its site. Samples near the site vote for it, and those in other
 * loops, or of a higher rank, vote against it. So the site soon moves to the hot loop. */
#pragma once

#include "daemon/profiles/function_times.h"

/* How much an instruction says about its loop: most if it is arithmetic, least if not a vector one.
 */
int site_rank(enum instruction_class class);

/* Counts the spot's samples, and returns whether the spot is to replace the function's site. */
bool function_site_vote(struct timed_function *function, const struct spot *spot);

void function_site_move(struct timed_function *function, const struct spot *spot);
