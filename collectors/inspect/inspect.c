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
	if (arrival == ARRIVAL_STRAIGHT)
		check_upper(window->observation, capture, &previous, at);
	if (capture->registers)
		lanes_judge_previous(window, &previous, at, arrival == ARRIVAL_STRAIGHT);
}

static void inspect_ahead(const struct decoder *decoder, const struct capture *capture,
			  struct lane_window *window)
{
	struct instruction next;

	for (int i = 0, at = 0; i < WINDOW_AHEAD; i++, at += next.length) {
		if (!decoder->decode(capture, at, &next) || next.ends_window)
			return;
		if (at == 0)
			check_upper(window->observation, capture, &next, at);
		lanes_judge_next(window, &next, at);
	}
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
	if (capture->registers) {
		values_find_resting(capture, ret);
		lanes_begin(&window);
	}
	inspect_previous(decoder, capture, &window);
	if (capture->registers)
		inspect_ahead(decoder, capture, &window);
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
