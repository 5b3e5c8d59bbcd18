/* The names of users, and who among them administers the host.
 *
 * The answers may come from LDAP or NIS, so no call here waits for one. It returns what is known
 * and sends the question off, and a later call picks the answer up. Not thread-safe. */
#pragma once

#include <vecmond/snapshot.h>

#define USER_NAME_SIZE 64
#define USERS_MAX 1024 /* Beyond it, the name that was wanted longest ago is forgotten. */

struct users;

int users_new(struct users **ret);

/* The name, through text_copy(). It is the number until the name is known, or if there is none. */
void users_name(struct users *users, uint32_t uid, char name[static USER_NAME_SIZE]);

/* Who may read the system journal: root, and the members of systemd-journal, adm and wheel.
 * The list is in rising order, and valid until the next call of any function here. */
size_t users_administrators(struct users *users, const uint32_t **ret);

/* Asks again now what is otherwise asked again every few minutes. */
void users_refresh(struct users *users);

/* For a command that is about to report: waits at most that long for the open questions. */
void users_wait(struct users *users, uint64_t patience_ns);

void users_free(struct users *users); /* Accepts NULL. */
DEFINE_CLEANUP(struct users *, users_free)
