#include <vecmond/cpu_list.h>

#include <ctype.h>
#include <errno.h>

static const char *skip_spaces(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

/* Reads a number with the spaces around it. */
static int take_number(const char **text, unsigned *ret)
{
	const char *start = skip_spaces(*text);
	char *end;

	if (!isdigit((unsigned char)*start))
		return -EINVAL;
	unsigned long number = strtoul(start, &end, 10);
	if (number >= CPUS_MAX)
		return -ERANGE;
	*text = skip_spaces(end);
	*ret = (unsigned)number;
	return 0;
}

int cpu_list_parse(const char *text, struct cpu_list *ret)
{
	struct cpu_list list = { 0 };

	for (text = skip_spaces(text); *text;) {
		unsigned first, last;

		int r = take_number(&text, &first);
		if (r < 0)
			return r;
		last = first;
		if (*text == '-') {
			text++;
			r = take_number(&text, &last);
			if (r < 0)
				return r;
		}
		if (last < first)
			return -EINVAL;
		for (unsigned cpu = first; cpu <= last; cpu++)
			cpu_list_add(&list, cpu);
		if (*text == ',')
			text = skip_spaces(text + 1);
	}
	*ret = list;
	return 0;
}

void cpu_list_format(const struct cpu_list *list, char *buffer, size_t size)
{
	size_t length = 0;

	buffer[0] = '\0';
	CPU_LIST_FOREACH(cpu, list) {
		bool starts = cpu == 0 || !cpu_list_has(list, cpu - 1);
		bool ends = !cpu_list_has(list, cpu + 1);

		if (length < size && (starts || ends)) {
			const char *separator = !starts ? "-" : length ? "," : "";

			length += (size_t)snprintf(buffer + length, size - length, "%s%u",
						   separator, cpu);
		}
	}
}

void cpu_list_add(struct cpu_list *list, unsigned cpu)
{
	if (cpu < CPUS_MAX)
		list->words[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

bool cpu_list_has(const struct cpu_list *list, unsigned cpu)
{
	return cpu < CPUS_MAX && (list->words[cpu / 64] >> (cpu % 64) & 1);
}

unsigned cpu_list_count(const struct cpu_list *list)
{
	unsigned count = 0;

	for (size_t i = 0; i < ARRAY_LEN(list->words); i++)
		count += (unsigned)__builtin_popcountll(list->words[i]);
	return count;
}

unsigned cpu_list_next(const struct cpu_list *list, unsigned from)
{
	for (unsigned cpu = from; cpu < CPUS_MAX; cpu = (cpu / 64 + 1) * 64) {
		uint64_t rest = list->words[cpu / 64] >> (cpu % 64);

		if (rest)
			return cpu + (unsigned)__builtin_ctzll(rest);
	}
	return CPUS_MAX;
}
