#include "daemon/workloads/users.h"

#include "daemon/workloads/accounts.h"

#include <vecmond/array.h>
#include <vecmond/text.h>
#include <vecmond/work_queue.h>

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

struct users {
	struct work_queue *queue;

	struct user *known;
	size_t count;
	bool has_questions;
	bool is_naming;

	struct administrators administrators;
	uint64_t listed_ns;
	bool is_listing;
};

/* Names and groups are asked apart, so that a user whom nobody knows holds up no administrator. */
enum { SUBJECT_NAMES, SUBJECT_GROUPS };

struct batch {
	struct work work;
	struct users *asker;
	size_t count;
	struct user users[BATCH_MAX];
};

struct listing {
	struct work work;
	struct users *asker;
	struct administrators administrators;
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

static void name_batch(struct work *work, void *tools)
{
	struct batch *batch = (struct batch *)work;

	(void)tools;
	for (size_t i = 0; i < batch->count; i++)
		account_name(batch->users[i].uid, batch->users[i].name);
}

static void ask_names(struct users *users);

static void take_names(struct work *work, bool done)
{
	const struct batch *batch = (struct batch *)work;
	struct users *users = batch->asker;

	users->is_naming = false;
	if (!done)
		return;
	for (size_t i = 0; i < batch->count; i++) {
		struct user *user = find(users, batch->users[i].uid);
		if (!user)
			continue;
		memcpy(user->name, batch->users[i].name, sizeof(user->name));
		user->asked_ns = clock_ns(CLOCK_MONOTONIC);
	}
	ask_names(users);
}

static void ask_names(struct users *users)
{
	CLEANUP(freep)
	struct batch *batch =
		users->has_questions && !users->is_naming ? calloc(1, sizeof(*batch)) : NULL;
	if (!batch)
		return;

	batch->work = (struct work){ name_batch, take_names, .subject = SUBJECT_NAMES };
	batch->asker = users;
	for (size_t i = 0; i < users->count && batch->count < BATCH_MAX; i++)
		if (users->known[i].asked_ns == 0)
			batch->users[batch->count++] = users->known[i];
	users->has_questions = users->is_naming = batch->count > 0;
	if (users->is_naming)
		work_queue_add(users->queue, &MOVE(batch)->work);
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
	work_queue_collect(users->queue);
	ask_names(users);
	if (user && user->name[0])
		memcpy(name, user->name, USER_NAME_SIZE);
	else
		text_format(name, USER_NAME_SIZE, "%u", uid);
}

static void list_administrators(struct work *work, void *tools)
{
	(void)tools;
	accounts_list_administrators(&((struct listing *)work)->administrators);
}

static void take_administrators(struct work *work, bool done)
{
	const struct listing *listing = (struct listing *)work;

	listing->asker->is_listing = false;
	if (done)
		listing->asker->administrators = listing->administrators;
	else
		listing->asker->listed_ns = 0;
}

static void ask_administrators(struct users *users)
{
	struct listing *listing = malloc(sizeof(*listing));
	if (!listing)
		return;

	*listing = (struct listing){
		.work = { list_administrators, take_administrators, .subject = SUBJECT_GROUPS },
		.asker = users,
		.administrators = users->administrators,
	};
	users->is_listing = true;
	users->listed_ns = clock_ns(CLOCK_MONOTONIC);
	work_queue_add(users->queue, &listing->work);
}

size_t users_administrators(struct users *users, const uint32_t **ret)
{
	work_queue_collect(users->queue);
	if (!users->is_listing && is_stale(users->listed_ns))
		ask_administrators(users);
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
	work_queue_wait(users->queue, patience_ns);
}

int users_new(struct users **ret)
{
	const struct work_options options = { .thread_name = "vecmond-names" };
	CLEANUP(freep) struct users *users = calloc(1, sizeof(*users));
	if (!users)
		return -ENOMEM;

	users->administrators.count = 1; /* Root. */
	int r = work_queue_new(&options, &users->queue);
	if (r >= 0)
		*ret = MOVE(users);
	return r;
}

void users_free(struct users *users)
{
	if (!users)
		return;
	work_queue_free(users->queue);
	free(users->known);
	free(users);
}
