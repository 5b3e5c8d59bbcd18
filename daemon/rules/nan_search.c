#include "daemon/rules/nan_search.h"

/* A search finds arithmetic that fills 0.05% of the time, 19 times in 20. */
#define SEARCH_SAMPLES 6000
#define SEARCH_NUMBERS 5
#define SEARCH_PAUSE_NS (1800 * NS_PER_S)

void nan_search_add(struct nan_search *search, const struct sample *sample)
{
	const struct capture *capture = sample->capture;
	const struct observation *seen = sample->seen;

	search->samples_since_number = seen->finite ? 0 : search->samples_since_number + 1;
	if (search->samples_left > 0) {
		search->samples_left -= MIN(1u + capture->skipped, search->samples_left);
		search->numbers_wanted -= seen->finite;
		if (search->numbers_wanted == 0)
			search->samples_left = 0;
	} else if (seen->resting_nan && search->samples_since_number >= SEARCH_NUMBERS &&
		   capture->time_ns >= search->allowed_ns) {
		search->samples_left = SEARCH_SAMPLES;
		search->numbers_wanted = SEARCH_NUMBERS;
		search->allowed_ns = capture->time_ns + SEARCH_PAUSE_NS;
	}
}
