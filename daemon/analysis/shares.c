#include "daemon/analysis/shares.h"

#include <vecmond/hash.h>

struct holder holder_of(uint32_t uid, const char *workload)
{
	uint64_t hash = hash_string(hash_bytes(HASH_START, &uid, sizeof(uid)), workload);

	return (struct holder){ uid % SHARE_BUCKETS, hash % SHARE_BUCKETS };
}

void shares_take(struct shares *shares, struct holder holder)
{
	shares->of_user[holder.user]++;
	shares->of_workload[holder.workload]++;
}

void shares_give_back(struct shares *shares, struct holder holder)
{
	shares->of_user[holder.user]--;
	shares->of_workload[holder.workload]--;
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
