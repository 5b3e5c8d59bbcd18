#include "collectors/inspect/flow.h"
#include "collectors/inspect/lanes.h"
#include "collectors/inspect/values.h"

#define WINDOW_AHEAD 8

static const struct decoder *decoder_for(enum isa isa)
{
	switch (isa) {
	case ISA_ARM64:
		return &arm64_decoder;
#ifdef __x86_64__
	case ISA_X86_64:
	case ISA_X86_32:
		return &x86_decoder;
#endif
	default:
		return NULL;
	}
}

static void charge(struct observation *observation, const struct instruction *instruction, int at)
{
	observation->class = instruction->class;
	observation->width = instruction->width;
	observation->at = (int16_t)at;
	observation->dirties_upper = instruction->dirties_upper;
}

static void check_upper(struct observation *observation, const struct capture *capture,
			const struct instruction *instruction, int at)
{
	if (instruction->legacy_sse && capture->registers &&
	    capture->registers->upper == UPPER_DIRTY && !observation->dirty_upper) {
		observation->dirty_upper = true;
		observation->dirty_at = (int16_t)at;
	}
}

static void note_purpose(struct observation *observation, const struct instruction *instruction)
{
	observation->tests_for_nan |= instruction->tests_for_nan;
	observation->near_arithmetic |= instruction->class <= CLASS_FP_DIV;
}

/* Charges the sample to the instruction that ran last, and judges that instruction. */
static void inspect_previous(const struct decoder *decoder, const struct capture *capture,
			     struct lane_window *window)
{
	struct instruction previous;
	int at = 0;
	enum arrival arrival = flow_look_back(decoder, capture, &at);

	/* With nothing known of it, the one at the pointer is the best estimate of the mix. */
	if (arrival == ARRIVAL_UNKNOWN) {
		if (decoder->decode(capture, 0, &previous))
			charge(window->observation, &previous, 0);
		return;
	}

	window->observation->class = CLASS_NON_VECTOR;
	if (arrival == ARRIVAL_BRANCH || !decoder->decode(capture, at, &previous))
		return;
	/* A branch is no vector instruction either, so only these are worth a second look. */
	if (class_is_vector(previous.class))
		arrival = flow_look_ahead(decoder, capture, arrival);
	if (arrival == ARRIVAL_BRANCH)
		return;

	charge(window->observation, &previous, at);
	note_purpose(window->observation, &previous);
	if (arrival == ARRIVAL_STRAIGHT)
		check_upper(window->observation, capture, &previous, at);
	if (capture->registers)
		lanes_judge_previous(window, &previous, at, arrival == ARRIVAL_STRAIGHT);
}

/* Some CPUs take most interrupts at the few integer instructions that end a loop. */
static bool ends_arithmetic_loop(const struct decoder *decoder, const struct capture *capture,
				 int branch_at)
{
	struct instruction each;
	struct step branch;

	if (!decoder->step(capture, branch_at, &branch) || !branch.has_target ||
	    !branch.falls_through || branch.target < -CAPTURE_CODE_BEFORE || branch.target > 0)
		return false;
	for (int at = (int)branch.target; at < 0 && decoder->decode(capture, at, &each);
	     at += each.length)
		if (each.class <= CLASS_FP_DIV)
			return true;
	return false;
}

static void inspect_ahead(const struct decoder *decoder, const struct capture *capture,
			  struct lane_window *window)
{
	struct observation *observation = window->observation;
	struct instruction next;
	int at = 0;

	for (int i = 0; i < WINDOW_AHEAD; i++, at += next.length) {
		if (!decoder->decode(capture, at, &next) || next.ends_window)
			break;
		if (at == 0)
			check_upper(observation, capture, &next, at);
		note_purpose(observation, &next);
		if (capture->registers)
			lanes_judge_next(window, &next, at);
	}
	if (!observation->near_arithmetic)
		observation->near_arithmetic = ends_arithmetic_loop(decoder, capture, at);
}

static void observe(const struct capture *capture, struct nan_marks *marks, struct observation *ret)
{
	const struct decoder *decoder = decoder_for(capture->isa);
	struct lane_window window = { .capture = capture, .observation = ret, .marks = marks };

	*ret = (struct observation){ .class =
					     capture->in_kernel ? CLASS_KERNEL : CLASS_UNOBSERVED };
	if (capture->in_kernel || !decoder)
		return;

	if (capture->registers && capture->registers->has_control) {
		ret->has_mode = true;
		decoder->read_mode(capture->registers, ret);
	}
	if (capture->registers)
		lanes_begin(&window);
	inspect_previous(decoder, capture, &window);
	inspect_ahead(decoder, capture, &window);
	if (!capture->registers)
		return;
	values_find_resting(capture, window.in_use, ret);
	ret->nan.traits |= fate_follow(decoder, capture, window.first_nan);
	ret->inf.traits |= fate_follow(decoder, capture, window.first_inf);
}

void inspect(const struct capture *capture, struct observation *ret)
{
	observe(capture, NULL, ret);
}

void inspect_marks(const struct capture *capture, struct nan_marks *ret)
{
	struct observation observation;

	*ret = (struct nan_marks){ 0 };
	observe(capture, ret, &observation);
}

void inspect_format(const struct capture *capture, int at, char *buffer, size_t size)
{
	const struct decoder *decoder = decoder_for(capture->isa);

	if (capture->in_kernel || !decoder || !decoder->format(capture, at, buffer, size))
		buffer[0] = '\0';
}
