#include "daemon/workloads/users.h"

#include "daemon/workloads/accounts.h"
#include "daemon/workloads/errand.h"

#include <vecmond/array.h>
#include <vecmond/deadline.h>
#include <vecmond/text.h>

#include <errno.h>
#include <string.h>

#define FRESH_NS (300 * NS_PER_S)
#define BATCH_MAX 32

struct user {
	uint32_t uid;
	uint64_t wanted_ns;
	uint64_t asked_ns; /* 0 while the question has yet to be sent. */
	char name[USER_NAME_SIZE];
};

struct batch {
	size_t count;
	struct user users[BATCH_MAX];
};

/* Names and groups are asked apart, so that a user whom nobody knows holds up no administrator. */
struct users {
	struct user *known;
	size_t count;
	bool has_questions;
	struct errand *naming;

	struct administrators administrators;
	uint64_t listed_ns;
	struct errand *listing;
};

static bool is_stale(uint64_t asked_ns)
{
	return asked_ns == 0 || clock_ns(CLOCK_MONOTONIC) - asked_ns > FRESH_NS;
}

static struct user *find(const struct users *users, uint32_t uid)
{
	for (size_t i = 0; i < users->count; i++)
		if (users->known[i].uid == uid)
			return &users->known[i];
	return NULL;
}

static struct user *add(struct users *users, uint32_t uid)
{
	struct user *user = users->known;

	if (users->count < USERS_MAX) {
		user = ARRAY_APPEND(users->known, users->count);
		if (!user)
			return NULL;
	} else {
		for (size_t i = 0; i < users->count; i++)
			if (users->known[i].wanted_ns < user->wanted_ns)
				user = &users->known[i];
	}
	*user = (struct user){ .uid = uid };
	return user;
}

static void name_batch(void *data)
{
	struct batch *batch = data;

	for (size_t i = 0; i < batch->count; i++)
		account_name(batch->users[i].uid, batch->users[i].name);
}

static void ask_names(struct users *users)
{
	struct batch batch = { 0 };

	for (size_t i = 0; i < users->count && batch.count < BATCH_MAX; i++)
		if (users->known[i].asked_ns == 0)
			batch.users[batch.count++] = users->known[i];
	users->has_questions = batch.count > 0;
	if (users->has_questions)
		users->naming = errand_start(name_batch, &batch, sizeof(batch));
}

static void exchange_names(struct users *users, uint64_t patience_ns)
{
	const struct batch *batch =
		users->naming ? errand_result(users->naming, patience_ns) : NULL;

	for (size_t i = 0; batch && i < batch->count; i++) {
		struct user *user = find(users, batch->users[i].uid);
		if (!user)
			continue;
		memcpy(user->name, batch->users[i].name, sizeof(user->name));
		user->asked_ns = clock_ns(CLOCK_MONOTONIC);
	}
	if (batch)
		errand_free(MOVE(users->naming));
	if (!users->naming && users->has_questions)
		ask_names(users);
}

void users_name(struct users *users, uint32_t uid, char name[static USER_NAME_SIZE])
{
	struct user *user = find(users, uid) ?: add(users, uid);

	if (user) {
		user->wanted_ns = clock_ns(CLOCK_MONOTONIC);
		if (is_stale(user->asked_ns)) {
			user->asked_ns = 0;
			users->has_questions = true;
		}
	}
	exchange_names(users, 0);
	if (user && user->name[0])
		memcpy(name, user->name, USER_NAME_SIZE);
	else
		text_format(name, USER_NAME_SIZE, "%u", uid);
}

static void list_administrators(void *data)
{
	accounts_list_administrators(data);
}

static void exchange_administrators(struct users *users, uint64_t patience_ns)
{
	const struct administrators *listed =
		users->listing ? errand_result(users->listing, patience_ns) : NULL;

	if (listed) {
		users->administrators = *listed;
		errand_free(MOVE(users->listing));
	}
}

size_t users_administrators(struct users *users, const uint32_t **ret)
{
	exchange_administrators(users, 0);
	if (!users->listing && is_stale(users->listed_ns)) {
		users->listing = errand_start(list_administrators, &users->administrators,
					      sizeof(users->administrators));
		users->listed_ns = users->listing ? clock_ns(CLOCK_MONOTONIC) : 0;
	}
	*ret = users->administrators.uids;
	return users->administrators.count;
}

void users_refresh(struct users *users)
{
	const uint32_t *uids;

	for (size_t i = 0; i < users->count; i++)
		users->known[i].asked_ns = 0;
	users->listed_ns = 0;
	users_administrators(users, &uids);
}

void users_wait(struct users *users, uint64_t patience_ns)
{
	uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + patience_ns;

	while (users->naming && time_until(end_ns) > 0)
		exchange_names(users, time_until(end_ns));
	exchange_administrators(users, time_until(end_ns));
}

int users_new(struct users **ret)
{
	struct users *users = calloc(1, sizeof(*users));
	if (!users)
		return -ENOMEM;

	users->administrators.count = 1; /* Root. */
	*ret = users;
	return 0;
}

void users_free(struct users *users)
{
	if (!users)
		return;
	errand_free(users->naming);
	errand_free(users->listing);
	free(users->known);
	free(users);
}
