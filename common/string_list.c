#include <vecmond/string_list.h>

#include <vecmond/array.h>

#include <errno.h>
#include <string.h>

int string_list_add(struct string_list *list, const char *text)
{
	CLEANUP(freep) char *copy = strdup(text);
	char **item = copy ? ARRAY_APPEND(list->items, list->count) : NULL;

	if (!item)
		return -ENOMEM;
	*item = MOVE(copy);
	return 0;
}

void string_list_clear(struct string_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct string_list){ 0 };
}

bool string_list_equal(const struct string_list *a, const struct string_list *b)
{
	if (a->count != b->count)
		return false;
	for (size_t i = 0; i < a->count; i++)
		if (strcmp(a->items[i], b->items[i]) != 0)
			return false;
	return true;
}
