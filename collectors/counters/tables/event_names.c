#include <vecmond/event_names.h>

#include <strings.h>

const struct event_name event_names[] = {
	[EVENT_CPU_CLOCK] = { .name = "cpu-clock", .help = "Time on the kernel's software clock." },
	[EVENT_CYCLES] = { "cycles", "cpu-cycles", "Core cycles while the CPU is not halted.", NULL,
			   EXERCISE_ADD, true },
	[EVENT_INSTRUCTIONS] = { "instructions", NULL, "Instructions retired.", NULL, EXERCISE_ADD,
				 true },
	[EVENT_PRECISE_CYCLES] = { .name = "precise-cycles",
				   .alias = "cycles:p",
				   .help = "Core cycles, from the most precise event that the "
					   "kernel grants." },
	[EVENT_FLOPS] = { "flops", NULL,
			  "Floating-point operations: one for each element, two for a fused "
			  "multiply-add.",
			  "fp_*", EXERCISE_ADD, true },
	{ "vec-adds", "add", "Additions and subtractions in the vector unit.", "fp_add",
	  EXERCISE_ADD, true },
	{ "vec-muls", "multiply", "Multiplications in the vector unit.", "fp_mul",
	  EXERCISE_MULTIPLY, true },
	{ "vec-divs", "divide", "Divisions and square roots in the vector unit.", "fp_div",
	  EXERCISE_DIVIDE, true },
	{ "vec-fmas", "fma", "Fused multiply-adds in the vector unit.", "fp_fma", EXERCISE_FMA,
	  true },
	{ "vec-ops", "vec-operations",
	  "Operations of the vector unit, scalar floating point included.", "fp_* and vector_*",
	  EXERCISE_ADD, true },
	{ "vec-idle-cycles", "vec-empty-cycles",
	  "Cycles in which the vector unit had nothing to do.", "non_vector", EXERCISE_NONE, true },
	{ "vec-stall-cycles", "vec-busy-cycles",
	  "Cycles in which the core waited for the vector unit.", NULL, EXERCISE_NONE, true },
	{ "vec-int-ops", NULL, "Integer operations of the vector unit.", "vector_int",
	  EXERCISE_INTEGER, true },
	{ "divider-busy-cycles", NULL, "Cycles in which the divider was busy.", "fp_div",
	  EXERCISE_DIVIDE, true },
	{ .name = "fp-assists",
	  .help = "Floating-point operations that needed microcode, as denormals do.",
	  .common = true },
	{ .name = "sse-avx-mixing",
	  .help = "Penalties paid for mixing legacy SSE with AVX.",
	  .common = true },
	{ .name = "licence0-cycles",
	  .help = "Core cycles under frequency licence 0, the fastest." },
	{ .name = "licence1-cycles",
	  .help = "Core cycles under frequency licence 1: heavy AVX2 or light AVX-512." },
	{ .name = "licence2-cycles",
	  .help = "Core cycles under frequency licence 2: heavy AVX-512." },
	{ .name = "licence-throttle-cycles",
	  .help = "Core cycles spent throttled, waiting for a change of frequency licence." },
	{ .name = "amx-busy-cycles",
	  .help = "Cycles in which the AMX unit was busy for this thread.",
	  .sampled_class = "matrix" },
	{ .name = "matrix-ops",
	  .help = "Instructions issued to the matrix unit.",
	  .sampled_class = "matrix" },
	{ .name = "fp-scalar-ops", .help = "Scalar operations of the floating-point unit." },
	{ .name = "fp-128-ops", .help = "Packed 128-bit operations of the floating-point unit." },
	{ .name = "fp-256-ops", .help = "Packed 256-bit operations of the floating-point unit." },
	{ .name = "fp-512-ops", .help = "Packed 512-bit operations of the floating-point unit." },
	{ .name = "fp-half-ops", .help = "Half-precision operations, whatever their width." },
	{ .name = "fp-single-ops", .help = "Single-precision operations, whatever their width." },
	{ .name = "fp-double-ops", .help = "Double-precision operations, whatever their width." },
	{ .name = "speculated-ops",
	  .help = "All operations executed, kept or not: the whole of which speculative counts are "
		  "a part." },
	{ .name = "sve-predicated-ops", .help = "SVE operations under a predicate." },
	{ .name = "sve-empty-ops", .help = "Predicated SVE operations with no lane active." },
	{ .name = "sve-partial-ops", .help = "Predicated SVE operations with some lanes active." },
	{ .name = "sve-full-ops", .help = "Predicated SVE operations with every lane active." },
};

const size_t event_name_count = ARRAY_LEN(event_names);

const struct event_name *event_name_find(const char *text)
{
	/* Precise cycles take the highest level there is, however many were asked for. */
	if (strcasecmp(text, "cycles:pp") == 0 || strcasecmp(text, "cycles:ppp") == 0)
		return &event_names[EVENT_PRECISE_CYCLES];

	for (size_t i = 0; i < event_name_count; i++) {
		const struct event_name *each = &event_names[i];

		if (strcasecmp(text, each->name) == 0 ||
		    (each->alias && strcasecmp(text, each->alias) == 0))
			return each;
	}
	return NULL;
}
