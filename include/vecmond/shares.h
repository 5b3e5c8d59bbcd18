/* Fair shares of a table: how much of it each user holds, and each workload of a user.
 *
 * Nobody may crowd out another, and a table sees to that in one of two ways. If it can drop an
 * entry, it drops one of whoever holds more: shares_prefer_to_drop(). If it cannot, it stops taking
 * entries from whoever holds far more than is left: shares_may_grow(). */
#pragma once

#include <vecmond/base.h>

#define SHARE_BUCKETS 251 /* Holders whose hashes collide count as one. */

/* Whom an entry counts for. */
struct holder {
	uint8_t user;
	uint8_t workload;
};

/* Starts as all zeros. */
struct shares {
	uint32_t of_user[SHARE_BUCKETS];
	uint32_t of_workload[SHARE_BUCKETS];
};

struct holder holder_of(uint32_t uid, const char *workload);

/* For tables whose entries differ in size. */
void shares_take_amount(struct shares *shares, struct holder holder, uint32_t amount);
void shares_give_back_amount(struct shares *shares, struct holder holder, uint32_t amount);

void shares_take(struct shares *shares, struct holder holder);
void shares_give_back(struct shares *shares, struct holder holder);

/* What a holds, for comparing it with b: as a user, or as a workload if they are of one user. */
int shares_held(const struct shares *shares, struct holder a, struct holder b);

/* How much more a holds than b. */
static inline int shares_lead(const struct shares *shares, struct holder a, struct holder b)
{
	return shares_held(shares, a, b) - shares_held(shares, b, a);
}

/* Whether a full table is to drop an entry of a rather than one of b. If they hold the same, that
 * is for the table to say. */
static inline bool shares_prefer_to_drop(const struct shares *shares, struct holder a,
					 struct holder b, bool if_equal)
{
	int lead = shares_lead(shares, a, b);

	return lead == 0 ? if_equal : lead > 0;
}

uint32_t shares_most_of_a_user(const struct shares *shares);

/* Whether the holder may take more of a table that has this much room left. One user alone can
 * take seven eighths of it, the next seven eighths of the rest, and so on. */
bool shares_may_grow(const struct shares *shares, struct holder holder, size_t room);
