#include "daemon/rules/value_count.h"

static void count_hit(struct value_counter *counter, const struct symptom *symptom,
		      struct tally *tally)
{
	const struct capture *capture = symptom->sample->capture;
	const struct observation *seen = symptom->sample->seen;
	unsigned traits = symptom->hits.traits;
	uint64_t file = location_file(&capture->location);
	/* A multiplication can overwrite its factor, so that only the result is seen. A result with
	 * the bits of a missing value can only have come from such a factor. */
	bool is_product = (seen->class == CLASS_FP_MUL || seen->class == CLASS_FP_FMA) &&
			  (!(traits & TRAIT_FED) || traits & TRAIT_MARKED);

	tally->hits = 1;
	tally->hit_lanes = MIN(symptom->hits.results, seen->results);
	tally->fed = !!(traits & TRAIT_FED);
	tally->multiplied = traits & TRAIT_MULTIPLIED || is_product;
	tally->generated = !!(traits & TRAIT_GENERATED);
	/* On arm64, an invalid operation gives the very bits that mark a missing value. */
	tally->marked = capture->isa != ISA_ARM64 && traits & TRAIT_MARKED;
	tally->positive = !!(traits & TRAIT_POSITIVE);
	tally->first_lane = !!(traits & TRAIT_FIRST_LANE);
	tally->carried = !!(traits & TRAIT_CARRIED);
	tally->chosen = !!(traits & TRAIT_CHOSEN);
	tally->mixed = !!(traits & TRAIT_MIXED);
	tally->outlived = !!(traits & (TRAIT_LOADED | TRAIT_STORED | TRAIT_CARRIED));
	tally->whole = !(traits & TRAIT_PARTIAL);
	tally->whole_again = tally->whole && counter->last_was_whole;
	tally->in_matrix_product = seen->in_matrix_product;
	file_vote_add(&counter->main, file);
	tally->in_other_file = file != counter->main.file;
}

static void count_block(struct value_counter *counter, const struct data_block *block,
			bool has_value, struct tally *tally)
{
	for (enum block_size size = 0; size < BLOCK_SIZE_COUNT; size++) {
		uint16_t id = block->ids[size];
		uint16_t *remembered = &counter->blocks[size][id % REMEMBERED_BLOCKS];

		/* Several reads in one window are one piece of evidence. */
		if (*remembered == id && !tally->rereads[size]) {
			tally->rereads[size] = 1;
			tally->stayed[size] = has_value;
		}
	}
}

static void remember_block(struct value_counter *counter, const struct data_block *block)
{
	for (enum block_size size = 0; size < BLOCK_SIZE_COUNT; size++)
		counter->blocks[size][block->ids[size] % REMEMBERED_BLOCKS] = block->ids[size];
}

void value_count(struct value_counter *counter, bool is_nan, struct symptom *symptom)
{
	const struct observation *seen = symptom->sample->seen;
	const struct data_block *blocks = seen->blocks;
	struct tally *tally = &symptom->tally;

	*tally = (struct tally){
		.samples = 1 + symptom->sample->capture->skipped,
		.eligible = seen->lanes > 0,
		.lanes = seen->results,
		.made = is_nan ? seen->makes_nan : seen->makes_inf,
		.handled = is_nan ? seen->tests_for_nan : seen->class == CLASS_FP_OTHER,
		.missing = seen->missing_value,
		.infinities = seen->inf.lanes > 0,
	};
	if (symptom->hits.lanes)
		count_hit(counter, symptom, tally);
	if (tally->eligible)
		counter->last_was_whole = tally->whole;
	for (size_t i = 0; i < seen->block_count; i++)
		count_block(counter, &blocks[i], is_nan ? blocks[i].nan : blocks[i].inf, tally);
	for (size_t i = 0; i < seen->block_count; i++)
		if (is_nan ? blocks[i].nan : blocks[i].inf)
			remember_block(counter, &blocks[i]);
	symptom->clean = tally->hits ? !tally->whole : seen->finite;
}
