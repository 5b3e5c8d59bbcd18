#include "daemon/profiles/code_time.h"

/* With less arithmetic than this, a function's work is something else, such as interpreting. */
#define NUMERIC_SHARE 0.4

static enum activity activity_of(enum instruction_class class, unsigned traits)
{
	if (class == CLASS_KERNEL)
		return ACTIVITY_KERNEL;
	if (class == CLASS_UNOBSERVED)
		return ACTIVITY_UNOBSERVED;
	if (traits & (1U << CODE_PAUSES | 1U << CODE_YIELDS))
		return ACTIVITY_WAITING;
	return class_is_vector(class) || traits & CODE_ARITHMETIC ? ACTIVITY_VECTOR
								  : ACTIVITY_OTHER;
}

struct code_time code_time_of(enum instruction_class class, unsigned traits, uint64_t samples,
			      uint64_t ns)
{
	struct code_time time = { .samples = samples, .ns = ns, .recent_ns = (double)ns };

	time.activity.ns[activity_of(class, traits)] = ns;
	for (enum code_trait trait = 0; trait < CODE_TRAIT_COUNT; trait++)
		if (traits >> trait & 1)
			time.trait_ns[trait] = ns;
	return time;
}

void code_time_add(struct code_time *sum, const struct code_time *term)
{
	sum->samples += term->samples;
	sum->ns += term->ns;
	sum->settled_ns += term->settled_ns;
	sum->recent_ns += term->recent_ns;
	activity_time_add(&sum->activity, &term->activity);
	for (enum code_trait trait = 0; trait < CODE_TRAIT_COUNT; trait++)
		sum->trait_ns[trait] += term->trait_ns[trait];
}

uint64_t code_time_arithmetic(const struct code_time *time)
{
	uint64_t ns = 0;

	for (enum code_trait trait = 0; CODE_ARITHMETIC >> trait; trait++)
		ns += time->trait_ns[trait];
	return ns;
}

bool code_time_is_numeric(const struct code_time *time)
{
	return time->ns && (double)code_time_arithmetic(time) >= NUMERIC_SHARE * (double)time->ns;
}
