#include "daemon/server/logins.h"

#include "daemon/wire/passwords.h"
#include "daemon/wire/policy.h"

#include <vecmond/hash.h>

#include <gnutls/crypto.h>

/* Wrong passwords get at most a quarter of one CPU. */
#define REST_PER_CHECK 3

struct credentials {
	char *name;
	char *password;
};

static struct credentials credentials_of(const struct connection *connection)
{
	struct credentials sent = { 0 };

	sent.name = MHD_basic_auth_get_username_password(connection->http, &sent.password);
	return sent;
}

static void credentials_release(struct credentials *sent)
{
	MHD_free(sent->name);
	MHD_free(sent->password);
}

/* The user's hash is in the digest, so a password that a reload has changed is forgotten. So is the
 * address: otherwise anybody could test guesses at full speed, by whether the answer comes at
 * once. */
static bool digest_login(const struct user *user, const struct client *client, const char *password,
			 uint8_t ret[LOGIN_DIGEST_SIZE])
{
	struct {
		struct in6_addr address;
		char hash[BCRYPT_LENGTH];
	} key = { .address = client->address };

	memcpy(key.hash, user->hash, sizeof(key.hash));
	return gnutls_hmac_fast(GNUTLS_MAC_SHA256, &key, sizeof(key), password, strlen(password),
				ret) == 0;
}

static bool is_remembered(const struct logins *logins, const uint8_t digest[LOGIN_DIGEST_SIZE])
{
	/* A client cannot compute a digest, so the time that memcmp() takes tells it nothing. */
	for (size_t i = 0; i < LOGINS_REMEMBERED; i++)
		if (memcmp(logins->remembered[i], digest, LOGIN_DIGEST_SIZE) == 0)
			return true;
	return false;
}

enum password_check logins_look_up(const struct logins *logins, const struct policy *policy,
				   const struct connection *connection)
{
	CLEANUP(credentials_release) struct credentials sent = credentials_of(connection);
	uint8_t digest[LOGIN_DIGEST_SIZE];

	if (!sent.name || !sent.password)
		return PASSWORD_WRONG;

	const struct user *user = user_find(policy->users, policy->user_count, sent.name);
	if (user && digest_login(user, connection->client, sent.password, digest) &&
	    is_remembered(logins, digest))
		return PASSWORD_RIGHT;
	return connection->password;
}

static bool check(struct logins *logins, const struct policy *policy,
		  const struct connection *connection)
{
	CLEANUP(credentials_release) struct credentials sent = credentials_of(connection);

	if (!sent.name || !sent.password || policy->user_count == 0)
		return false;

	/* An unknown user takes as long to refuse as a known one. */
	const struct user *user = user_find(policy->users, policy->user_count, sent.name);
	if (!user_has_password(user ? user : policy->users, sent.password) || !user)
		return false;

	digest_login(user, connection->client, sent.password,
		     logins->remembered[logins->next_slot++ % LOGINS_REMEMBERED]);
	return true;
}

static uint64_t *last_failure(struct logins *logins, const struct connection *connection)
{
	const struct in6_addr *address = &connection->client->address;

	return &logins->failed_ns[hash_bytes(HASH_START, address, sizeof(*address)) %
				  FAILURE_BUCKETS];
}

static struct connection *next_in_line(struct logins *logins, struct connections *all)
{
	struct connection *chosen = NULL, *each;

	TAILQ_FOREACH(each, &all->list, link)
		if (each->stage == STAGE_SUSPENDED &&
		    (!chosen || *last_failure(logins, each) < *last_failure(logins, chosen)))
			chosen = each;
	return chosen;
}

uint64_t logins_check_next(struct logins *logins, struct connections *all)
{
	if (all->suspended_count == 0)
		return UINT64_MAX;
	if (clock_ns(CLOCK_MONOTONIC) < logins->rest_until_ns)
		return logins->rest_until_ns;

	struct connection *connection = next_in_line(logins, all);
	uint64_t cpu_before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	/* The same password may have passed on another connection in the meantime. */
	bool right = logins_look_up(logins, all->policy, connection) == PASSWORD_RIGHT ||
		     check(logins, all->policy, connection);
	if (!right) {
		uint64_t spent_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
		uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

		*last_failure(logins, connection) = now_ns;
		logins->rest_until_ns = now_ns + REST_PER_CHECK * spent_ns;
		all->totals->wrong_passwords++;
	}
	connection->password = right ? PASSWORD_RIGHT : PASSWORD_WRONG;
	connections_advance(all, connection, STAGE_RECEIVING);
	return 0;
}
