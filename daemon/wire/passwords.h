/* The password file: USER:BCRYPT-HASH lines, as `htpasswd -B` writes them. */
#pragma once

#include <vecmond/problem.h>

#define USERS_MAX 1000
#define BCRYPT_LENGTH 60
#define BCRYPT_COST_MAX 14 /* About a second, for which a check holds up the server. */

struct user {
	char name[64];
	char hash[BCRYPT_LENGTH + 1];
};

/* Cuts up text, and returns a new array of at least one user. On -EINVAL, problem names the line
 * and the cause but never quotes it, since it may hold a password. */
int passwords_parse(char *text, struct problem *problem, struct user **ret, size_t *ret_count);

/* Whether a record from another process is one that passwords_parse() could have made. */
bool user_valid(const struct user *user);

const struct user *user_find(const struct user users[], size_t count, const char *name);

/* Slow, by design. */
bool user_has_password(const struct user *user, const char *password);
