#include <vecmond/mix.h>

void mix_add(struct mix *sum, const struct mix *term)
{
	for (int c = 0; c < CLASS_COUNT; c++)
		for (int width = 0; width < WIDTH_COUNT; width++)
			sum->ns[c][width] += term->ns[c][width];
}

uint64_t mix_of_class(const struct mix *mix, enum instruction_class class)
{
	uint64_t ns = 0;

	for (int width = 0; width < WIDTH_COUNT; width++)
		ns += mix->ns[class][width];
	return ns;
}

uint64_t mix_of_width(const struct mix *mix, enum width width)
{
	uint64_t ns = 0;

	for (int c = 0; c < CLASS_COUNT; c++)
		ns += mix->ns[c][width];
	return ns;
}

static uint64_t of_classes_before(const struct mix *mix, enum instruction_class end)
{
	uint64_t ns = 0;

	for (enum instruction_class c = 0; c < end; c++)
		ns += mix_of_class(mix, c);
	return ns;
}

uint64_t mix_total(const struct mix *mix)
{
	return of_classes_before(mix, CLASS_COUNT);
}

uint64_t mix_of_vector_unit(const struct mix *mix)
{
	return of_classes_before(mix, CLASS_NON_VECTOR);
}
