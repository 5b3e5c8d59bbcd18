/* Profiles have a socket of their own, so that the collector wakes for nothing else.
 *
 * The server sends the number of seconds that a client wants, as a uint32_t. The collector answers
 * with one byte and a new shared buffer, which holds what it has kept so far. */
#pragma once

#include <vecmond/profile.h>

struct buffer_copy;
struct shared_buffer;

int profile_post(struct shared_buffer *buffer, const struct profile *profile);

/* The profile points into the copy. Returns -EBADMSG unless every number in it is safe to use. */
int profile_decode(struct buffer_copy *copy, struct profile *ret);
