/* The password file, and what else crosses to the server besides snapshots: policy and history. */
#include "daemon/wire/policy.h"

#include "daemon/formats/json/json.h"
#include "daemon/history/history.h"
#include "daemon/wire/passwords.h"
#include "tests/fuzz/damage.h"

#include <vecmond/address.h>

#include <string.h>

#define HASH "$2y$04$abcdefghijklmnopqrstuuABCDEFGHIJKLMNOPQRSTUVWXYZ01234"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void try_password_file(const uint8_t *data, size_t size)
{
	CLEANUP(freep) char *text = strndup((const char *)data, size);
	CLEANUP(freep) struct user *users = NULL;
	struct problem problem = { 0 };
	size_t count = 0;

	assert((passwords_parse(text, &problem, &users, &count) < 0) ==
	       (problem.reason[0] != '\0'));
	for (size_t i = 0; i < count; i++)
		assert(user_valid(&users[i]) &&
		       user_find(users, count, users[i].name) == &users[i]);
}

static struct buffer_copy *damaged(const struct iovec parts[], size_t count, const uint8_t *data,
				   size_t size)
{
	CLEANUP(shared_buffer_close) struct shared_buffer buffer = { 0 };
	struct buffer_copy *copy = NULL;

	assert(shared_buffer_open("fuzz", &buffer) == 0 &&
	       shared_buffer_write(&buffer, parts, count) == 0);
	damage_buffer(&buffer, data, size);
	shared_buffer_read(&buffer, &copy);
	return copy;
}

static void try_policy(const uint8_t *data, size_t size)
{
	const struct policy_rules rules = { PROCESS_DETAIL_LOCAL, 8, 8, true, NS_PER_S };
	const struct network network = { .bits = 104 };
	const struct user user = { "scraper", HASH };
	const struct iovec parts[] = { PART(&rules, 1), PART(&network, 1), PART(&user, 1),
				       PART("pem", 4),	PART("key", 4),	   PART("ca", 3) };
	CLEANUP(freep) struct buffer_copy *copy = damaged(parts, ARRAY_LEN(parts), data, size);
	struct policy policy;

	if (!copy || policy_decode(copy, &policy) < 0) {
		assert(size >= 3);
		return;
	}
	assert(policy_same_tls(&policy, &policy));
	for (size_t i = 0; i < policy.network_count; i++)
		network_contains(&policy.networks[i], &in6addr_any);
	for (size_t i = 0; i < policy.user_count; i++)
		assert(user_find(policy.users, policy.user_count, policy.users[i].name));
}

/* The input goes over both ends of the history, since two bytes of offset do not span it. */
static void try_history(const uint8_t *data, size_t size)
{
	CLEANUP(freep) struct history *history = history_new();

	for (; size >= 3; data += 3, size -= 3) {
		size_t offset = (size_t)((data[0] & 0x7f) << 8 | data[1]) % history_size();

		((uint8_t *)history)[data[0] & 0x80 ? history_size() - 1 - offset : offset] =
			data[2];
	}
	if (history_valid(history, history_size()))
		cJSON_Delete(json_history(history));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	try_password_file(data, size);
	try_policy(data, size);
	try_history(data, size);
	return 0;
}
