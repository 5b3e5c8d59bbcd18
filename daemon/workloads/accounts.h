/* Questions to the host's user database. Each can wait for a directory server, for good. */
#pragma once

#include "daemon/workloads/users.h"

struct administrators {
	size_t count;
	uint32_t uids[ADMINISTRATORS_MAX]; /* In rising order. */
};

/* Leaves name as it is without an answer, so that a directory that is down renames nobody. */
void account_name(uint32_t uid, char name[static USER_NAME_SIZE]);

void accounts_list_administrators(struct administrators *ret);
