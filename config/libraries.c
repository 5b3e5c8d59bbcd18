#include <vecmond/libraries.h>

#include <fnmatch.h>

static bool fits(const char *const *patterns, const char *name)
{
	for (; patterns && *patterns; patterns++)
		if (fnmatch(*patterns, name, 0) == 0)
			return true;
	return false;
}

struct library_match libraries_match(const char *object, const char *symbol)
{
	struct library_match match = { 0 };

	for (size_t i = 0; i < library_count; i++) {
		const struct library *library = &libraries[i];

		if (!fits(library->objects, object))
			continue;
		if (fits(library->kernels, symbol))
			match.kernel |= 1U << i;
		match.waits |= fits(library->waits, symbol);
		if (!library->functions || fits(library->functions, symbol))
			match.member |= 1U << i;
	}
	match.member |= match.kernel;
	return match;
}

const struct library *libraries_find(library_set set, enum library_role role)
{
	for (size_t i = 0; i < library_count; i++)
		if (set >> i & 1 && libraries[i].role == role)
			return &libraries[i];
	return NULL;
}
