/* Finds sections and keys by name, and says what a misspelt one was probably meant to be. */
#include "config/table.h"
#include "config/values.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#define COMPARED_MAX 40 /* Longer than any name in the table. */

/* The number of letters to add, drop or change to turn one name into the other. */
static unsigned edit_distance(const char *typed, const char *known)
{
	size_t length = strnlen(typed, COMPARED_MAX);
	unsigned row[COMPARED_MAX + 1];

	for (unsigned i = 0; i <= length; i++)
		row[i] = i;
	for (; *known; known++) {
		unsigned diagonal = row[0]++;

		for (size_t i = 1; i <= length; i++) {
			unsigned changed =
				diagonal + (tolower((unsigned char)typed[i - 1]) != *known);

			diagonal = row[i];
			row[i] = MIN(changed, MIN(row[i], row[i - 1]) + 1);
		}
	}
	return row[length];
}

struct nearest {
	const char *name;
	unsigned distance;
};

static void consider(struct nearest *nearest, const char *typed, const char *known)
{
	/* "listen_address" is nearer to "listen" than its letters say. */
	bool overlaps = strcasestr(typed, known) || (strlen(typed) > 2 && strcasestr(known, typed));
	unsigned distance = edit_distance(typed, known) * (overlaps ? 1 : 4);

	if (!nearest->name || distance < nearest->distance)
		*nearest = (struct nearest){ known, distance };
}

int section_find(const char *name, struct problem *problem)
{
	struct nearest nearest = { 0 };

	for (int id = 0; id < SECTION_COUNT; id++)
		if (same_word(name, sections[id].name))
			return id;
	for (int id = 0; id < SECTION_COUNT; id++)
		consider(&nearest, name, sections[id].name);
	return problem_set(problem, -EINVAL, "unknown section [%.60s]; the nearest is [%s]", name,
			   nearest.name);
}

static int key_index(const struct section *section, const char *name)
{
	for (size_t i = 0; i < section->key_count; i++)
		if (same_word(name, section->keys[i].name))
			return (int)i;
	return -1;
}

int key_find(enum section_id id, const char *name, struct problem *problem)
{
	const struct section *section = &sections[id];
	struct nearest nearest = { 0 };

	int index = key_index(section, name);
	if (index >= 0)
		return index;

	for (int other = 0; other < SECTION_COUNT; other++)
		if (key_index(&sections[other], name) >= 0)
			return problem_set(problem, -EINVAL,
					   "unknown key \"%s\" in [%s]; it belongs in [%s%s]", name,
					   section->name, sections[other].name,
					   section_is_named(other) ? " NAME" : "");
	for (size_t i = 0; i < section->key_count; i++)
		consider(&nearest, name, section->keys[i].name);
	return problem_set(problem, -EINVAL, "unknown key \"%.60s\" in [%s]; the nearest is \"%s\"",
			   name, section->name, nearest.name);
}
