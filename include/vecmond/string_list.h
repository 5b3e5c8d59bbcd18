/* A list that owns its strings. All zeros is an empty one. */
#pragma once

#include <vecmond/base.h>

struct string_list {
	char **items;
	size_t count;
};

/* Appends a copy of text. Returns -ENOMEM. */
int string_list_add(struct string_list *list, const char *text);

bool string_list_equal(const struct string_list *a, const struct string_list *b);
void string_list_clear(struct string_list *list);
