#include "daemon/wire/passwords.h"

#include <vecmond/text.h>

#include <crypt.h>
#include <errno.h>
#include <fnmatch.h>
#include <gnutls/gnutls.h>
#include <string.h>

#define BCRYPT_COST_MIN 4
#define BCRYPT_PREFIX "$2y$10$"
#define BCRYPT_ALPHABET "./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

/* Returns 0 for what is not a bcrypt hash. */
static long bcrypt_cost(const char *hash)
{
	size_t prefix = strlen(BCRYPT_PREFIX);

	if (strlen(hash) != BCRYPT_LENGTH || fnmatch("$2[aby]$[0-9][0-9]$*", hash, 0) != 0 ||
	    strspn(hash + prefix, BCRYPT_ALPHABET) != BCRYPT_LENGTH - prefix)
		return 0;
	return strtol(hash + strlen("$2y$"), NULL, 10);
}

/* Returns what is wrong with the line, or NULL. */
static const char *parse_line(char *line, const struct user earlier[], size_t count,
			      struct user *ret)
{
	const char *name = text_trim(strsep(&line, ":"));
	if (!line || !*name)
		return "expected USER:HASH";
	if (strlen(name) >= sizeof(ret->name))
		return "the user name is longer than 63 bytes";
	if (user_find(earlier, count, name))
		return "this user has an earlier line";

	const char *hash = text_trim(line);
	if (bcrypt_cost(hash) < BCRYPT_COST_MIN)
		return "the hash is not bcrypt";
	if (bcrypt_cost(hash) > BCRYPT_COST_MAX)
		return "the bcrypt cost is above 14";

	*ret = (struct user){ 0 };
	memcpy(ret->name, name, strlen(name));
	memcpy(ret->hash, hash, BCRYPT_LENGTH);
	return NULL;
}

int passwords_parse(char *text, struct problem *problem, struct user **ret, size_t *ret_count)
{
	static const char remedy[] = "Make each line with `htpasswd -nB USER`.";
	size_t count = 0;

	CLEANUP(freep) struct user *users = reallocarray(NULL, USERS_MAX, sizeof(*users));
	if (!users)
		return problem_set(problem, -ENOMEM, "out of memory");

	for (unsigned number = 1; *text; number++) {
		char *line = text_take_line(&text);
		if (!*line || *line == '#')
			continue;
		if (count == USERS_MAX)
			return problem_set(problem, -EINVAL, "more than %d users", USERS_MAX);

		const char *fault = parse_line(line, users, count, &users[count]);
		if (fault)
			return problem_set_remedy(problem, -EINVAL, remedy, "line %u: %s", number,
						  fault);
		count++;
	}
	if (count == 0)
		return problem_set_remedy(problem, -EINVAL, remedy, "it names no user");
	*ret = MOVE(users);
	*ret_count = count;
	return 0;
}

bool user_valid(const struct user *user)
{
	return !user->name[sizeof(user->name) - 1] && !user->hash[BCRYPT_LENGTH] &&
	       bcrypt_cost(user->hash) >= BCRYPT_COST_MIN &&
	       bcrypt_cost(user->hash) <= BCRYPT_COST_MAX;
}

const struct user *user_find(const struct user users[], size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(users[i].name, name) == 0)
			return &users[i];
	return NULL;
}

bool user_has_password(const struct user *user, const char *password)
{
	struct crypt_data work = { 0 };
	const char *hash = crypt_rn(password, user->hash, &work, sizeof(work));

	return hash && gnutls_memcmp(hash, user->hash, BCRYPT_LENGTH) == 0;
}
