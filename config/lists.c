/* Lists of addresses, networks, events and cgroups. */
#include "config/values.h"

#include <vecmond/address.h>
#include <vecmond/text.h>

#include <errno.h>
#include <string.h>

#define SEPARATORS " ,\"'"
#define CGROUP_MOUNT "/sys/fs/cgroup"

char *list_next_item(const struct value_type *type, char **rest)
{
	char *item = *rest + strspn(*rest, SEPARATORS), *kept = item, *c = item;
	bool in_terms = false; /* Between the slashes of cpu/event=0xc7,umask=0x01/ */

	for (; *c && (in_terms || !strchr(SEPARATORS, *c)); c++) {
		in_terms ^= *c == '/' && type == &events_type;
		if (!in_terms || !strchr(" \"'", *c))
			*kept++ = *c;
	}
	*rest = *c ? c + 1 : c;
	*kept = '\0';
	return *item ? item : NULL;
}

static int add_item(const struct key *key, const char *text, void *field, struct problem *problem)
{
	struct string_list *list = field;

	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->items[i], text) == 0)
			return 0;
	if (list->count == (size_t)key->max)
		return problem_set(problem, -EINVAL, "%s takes at most %zu items", key->name,
				   list->count);
	return string_list_add(list, text);
}

static int add_address(const struct key *key, const char *text, void *field,
		       struct problem *problem)
{
	struct address address;

	if (address_parse(text, &address) < 0)
		return problem_set(problem, -EINVAL,
				   "expected :PORT, IPV4:PORT, [IPV6]:PORT or localhost:PORT, "
				   "with a port up to 65535");
	return add_item(key, text, field, problem);
}

static int add_network(const struct key *key, const char *text, void *field,
		       struct problem *problem)
{
	struct network network;

	if (network_parse(text, &network) < 0)
		return problem_set(problem, -EINVAL,
				   "expected an IP address, or a network such as 10.0.0.0/8");
	return add_item(key, text, field, problem);
}

static int add_event(const struct key *key, const char *text, void *field, struct problem *problem)
{
	size_t slashes = 0;

	for (const char *c = text; *c; c++)
		slashes += *c == '/';
	if (slashes % 2 || strpbrk(text, "#;"))
		return problem_set(problem, -EINVAL,
				   "expected a name, a raw code such as r01c7, or PMU/TERMS/");
	return add_item(key, text, field, problem);
}

static int add_cgroup(const struct key *key, const char *text, void *field, struct problem *problem)
{
	char path[VALUE_BYTES_MAX + 1];

	if (text[0] != '/' || text_after(text, CGROUP_MOUNT))
		return problem_set(problem, -EINVAL,
				   "expected a path as in /proc/PID/cgroup, such as /system.slice");
	TEXT_COPY(path, text);
	for (size_t n = strlen(path); n > 1 && path[n - 1] == '/'; n--)
		path[n - 1] = '\0';
	return add_item(key, path, field, problem);
}

/* No item starts a comment or holds a quote, so none needs quoting. */
static void print_list(const struct key *key, const void *field, FILE *stream)
{
	const struct string_list *list = field;

	fprintf(stream, "%s =", key->name);
	for (size_t i = 0; i < list->count; i++)
		fprintf(stream, "%s %s", i ? "," : "", list->items[i]);
	fputc('\n', stream);
}

static void clear_list(void *field)
{
	string_list_clear(field);
}

#define LIST_OF(add)                                                                               \
	{ .shape = SHAPE_ITEMS, .parse = (add), .print = print_list, .clear = clear_list }

const struct value_type addresses_type = LIST_OF(add_address);
const struct value_type networks_type = LIST_OF(add_network);
const struct value_type events_type = LIST_OF(add_event);
const struct value_type cgroups_type = LIST_OF(add_cgroup);
