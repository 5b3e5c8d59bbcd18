#include "daemon/workloads/users.h"

#include "daemon/workloads/accounts.h"

#include <vecmond/array.h>
#include <vecmond/text.h>
#include <vecmond/work_queue.h>

#include <errno.h>
#include <string.h>

#define FRESH_NS (300 * NS_PER_S)
#define QUESTIONS_MAX (2 * USERS_MAX) /* What may pile up behind a server that does not answer. */

struct user {
	uint32_t uid;
	uint64_t wanted_ns;
	uint64_t asked_ns; /* 0 until it has been asked for. */
	char name[USER_NAME_SIZE];
};

struct users {
	struct work_queue *queue;

	struct user *known;
	size_t count;
	unsigned questions; /* Of names, with the queue. */

	struct administrators administrators;
	uint64_t listed_ns;
	bool is_listing;
};

/* Names and groups are asked apart, so that a user whom nobody knows holds up no administrator. */
enum { SUBJECT_NAMES, SUBJECT_GROUPS };

struct name_question {
	struct work work;
	struct users *asker;
	uint32_t uid;
	char name[USER_NAME_SIZE];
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

static void look_up_name(struct work *work, void *tools)
{
	struct name_question *question = (struct name_question *)work;

	(void)tools;
	account_name(question->uid, question->name);
}

static void take_name(struct work *work, bool done)
{
	const struct name_question *question = (struct name_question *)work;
	struct user *user = find(question->asker, question->uid);

	question->asker->questions--;
	if (user && !done)
		user->asked_ns = 0;
	else if (user && question->name[0])
		memcpy(user->name, question->name, sizeof(user->name));
}

/* With too many questions open, this one waits until the name is wanted again. */
static void ask_name(struct users *users, struct user *user)
{
	struct name_question *question =
		users->questions < QUESTIONS_MAX ? malloc(sizeof(*question)) : NULL;

	if (!question)
		return;
	*question = (struct name_question){
		{ look_up_name, take_name, .subject = SUBJECT_NAMES }, users, user->uid, ""
	};
	user->asked_ns = clock_ns(CLOCK_MONOTONIC);
	users->questions++;
	work_queue_add(users->queue, &question->work);
}

void users_name(struct users *users, uint32_t uid, char name[static USER_NAME_SIZE])
{
	struct user *user = find(users, uid) ?: add(users, uid);

	work_queue_collect(users->queue);
	if (user)
		user->wanted_ns = clock_ns(CLOCK_MONOTONIC);
	if (user && is_stale(user->asked_ns))
		ask_name(users, user);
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
