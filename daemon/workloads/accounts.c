#include "daemon/workloads/accounts.h"

#include <vecmond/text.h>

#include <grp.h>
#include <pwd.h>
#include <string.h>

#define USER_RECORD_MAX (16 * 1024)
#define GROUP_RECORD_MAX (1024 * 1024) /* Only the pages that are touched count. */

void account_name(uint32_t uid, char name[static USER_NAME_SIZE])
{
	char strings[USER_RECORD_MAX];
	struct passwd record, *user;

	if (getpwuid_r(uid, &record, strings, sizeof(strings), &user) == 0 && user)
		text_copy(name, USER_NAME_SIZE, user->pw_name);
}

static void add(struct administrators *list, uint32_t uid)
{
	size_t place = 0;

	while (place < list->count && list->uids[place] < uid)
		place++;
	if (list->count == ADMINISTRATORS_MAX || (place < list->count && list->uids[place] == uid))
		return;
	memmove(&list->uids[place + 1], &list->uids[place], (list->count++ - place) * sizeof(uid));
	list->uids[place] = uid;
}

/* A group does not list those whose primary group it is. They are looked for in the local file
 * only, since listing a whole directory from every node would swamp it. */
static void add_members(struct administrators *list, const struct group *group)
{
	CLEANUP(fclosep) FILE *local = fopen("/etc/passwd", "re");
	char strings[USER_RECORD_MAX];
	struct passwd record, *user;

	while (local && fgetpwent_r(local, &record, strings, sizeof(strings), &user) == 0)
		if (user->pw_gid == group->gr_gid && !strchr("+-", user->pw_name[0]))
			add(list, user->pw_uid);
	for (char **member = group->gr_mem; *member; member++)
		if (getpwnam_r(*member, &record, strings, sizeof(strings), &user) == 0 && user)
			add(list, user->pw_uid);
}

/* The three that journalctl(1) names. Returns a lasting copy of name, or NULL for any other. */
static const char *as_journal_group(const char *name)
{
	static const char *const groups[] = { "systemd-journal", "adm", "wheel" };

	for (size_t i = 0; i < ARRAY_LEN(groups); i++)
		if (strcmp(name, groups[i]) == 0)
			return groups[i];
	return NULL;
}

/* Only a group that the host defines itself counts, though a directory may add to it. Asking for
 * any other would load every NSS module for good, which takes about a megabyte. */
void accounts_list_administrators(struct administrators *ret)
{
	CLEANUP(freep) char *strings = malloc(GROUP_RECORD_MAX);
	CLEANUP(fclosep) FILE *local = fopen("/etc/group", "re");
	struct group record, *group;

	*ret = (struct administrators){ .count = 1, .uids = { 0 } };
	while (strings && local &&
	       fgetgrent_r(local, &record, strings, GROUP_RECORD_MAX, &group) == 0) {
		const char *name = as_journal_group(group->gr_name);

		if (name && getgrnam_r(name, &record, strings, GROUP_RECORD_MAX, &group) == 0 &&
		    group)
			add_members(ret, group);
	}
}
