#include <vecmond/shares.h>

#include <vecmond/hash.h>

/* Root has a bucket to itself. Its workloads are services of different people. */
#define ROOT_BUCKET 0

#define HELD_PER_ROOM_MAX 7

struct holder holder_of(uint32_t uid, const char *workload)
{
	uint64_t hash = hash_string(hash_bytes(HASH_START, &uid, sizeof(uid)), workload);

	return (struct holder){ uid == 0 ? ROOT_BUCKET : 1 + uid % (SHARE_BUCKETS - 1),
				hash % SHARE_BUCKETS };
}

void shares_take_amount(struct shares *shares, struct holder holder, uint32_t amount)
{
	shares->of_user[holder.user] += amount;
	shares->of_workload[holder.workload] += amount;
}

void shares_take(struct shares *shares, struct holder holder)
{
	shares_take_amount(shares, holder, 1);
}

void shares_give_back_amount(struct shares *shares, struct holder holder, uint32_t amount)
{
	shares->of_user[holder.user] -= amount;
	shares->of_workload[holder.workload] -= amount;
}

void shares_give_back(struct shares *shares, struct holder holder)
{
	shares_give_back_amount(shares, holder, 1);
}

int shares_held(const struct shares *shares, struct holder a, struct holder b)
{
	return (int)(a.user != b.user ? shares->of_user[a.user] : shares->of_workload[a.workload]);
}

uint32_t shares_most_of_a_user(const struct shares *shares)
{
	uint32_t most = 0;

	for (size_t i = 0; i < SHARE_BUCKETS; i++)
		most = MAX(most, shares->of_user[i]);
	return most;
}

bool shares_may_grow(const struct shares *shares, struct holder holder, size_t room)
{
	uint32_t held = holder.user == ROOT_BUCKET ? shares->of_workload[holder.workload]
						   : shares->of_user[holder.user];

	return held < HELD_PER_ROOM_MAX * room;
}
