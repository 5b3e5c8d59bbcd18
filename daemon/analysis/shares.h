/* How much of a table each user holds, and each workload of a user. When a table is full, whoever
 * holds more gives way, so that nobody can crowd out another. Starts as all zeros. */
#pragma once

#include <vecmond/finding.h>

#define SHARE_BUCKETS 251 /* Holders whose hashes collide count as one. */

struct holder {
	uint8_t user;
	uint8_t workload;
};

struct shares {
	uint32_t of_user[SHARE_BUCKETS];
	uint32_t of_workload[SHARE_BUCKETS];
};

struct holder holder_of(uint32_t uid, const char *workload);

void shares_take(struct shares *shares, struct holder holder);
void shares_give_back(struct shares *shares, struct holder holder);

/* What a holds, for comparing it with b: as a user, or as a workload if they are of one user. */
int shares_held(const struct shares *shares, struct holder a, struct holder b);

static inline int shares_lead(const struct shares *shares, struct holder a, struct holder b)
{
	return shares_held(shares, a, b) - shares_held(shares, b, a);
}

uint32_t shares_most_of_a_user(const struct shares *shares);
