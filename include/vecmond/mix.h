/* CPU time by instruction class and width, estimated from samples. */
#pragma once

#include <vecmond/vocabulary.h>

struct mix {
	uint64_t ns[CLASS_COUNT][WIDTH_COUNT];
};

void mix_add(struct mix *sum, const struct mix *term);

uint64_t mix_total(const struct mix *mix);
uint64_t mix_of_class(const struct mix *mix, enum instruction_class class);
uint64_t mix_of_width(const struct mix *mix, enum width width);

/* The time in instructions that use the vector unit. */
uint64_t mix_of_vector_unit(const struct mix *mix);
