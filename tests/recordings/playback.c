#include "tests/recordings/playback.h"

#include "collectors/registers/pace.h"
#include "collectors/registers/suspects.h"
#include "daemon/rules/process_rules.h"

#include <vecmond/hash.h>
#include <vecmond/settings.h>
#include <vecmond/text.h>

#define SAMPLE_NS (NS_PER_S / RECORDING_HZ)
#define CAPTURE_COST_NS (170 * NS_PER_US) /* That of the BPF back end. */
#define VERDICT_DUE_NS (20 * NS_PER_S)	  /* From then on a lack of samples earns a burst. */
#define SKEW_STEPS 5			  /* Of halving an instruction's samples. */
#define LONG_RUN_NS (300 * NS_PER_S)
#define BEGAN_NS NS_PER_S

struct player {
	const struct recording *recording;
	const struct playback_plan *plan;
	const struct thresholds *thresholds;
	struct pace_rules pace_rules;
	struct pace pace;
	uint64_t random;

	uint64_t now_ns;
	uint64_t base_tick_ns; /* When the next tick is due that is not part of a burst. */
	uint64_t judged_ns;
	uint64_t captured_ns;

	/* The process that the rules want more samples of, until they have not asked for a while.
	 */
	uint32_t suspect;
	uint64_t suspect_until_ns;
	unsigned suspect_captures;
	bool only_arithmetic;
	uint16_t skipped;

	struct process_rules rules[RECORDING_PROCESSES_MAX];
	struct playback_result result;
	bool is_over;
};

static uint64_t mix(uint64_t value)
{
	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return value ^ value >> 31;
}

static uint64_t random_below(struct player *player, uint64_t limit)
{
	return mix(player->random += UINT64_C(0x9e3779b97f4a7c15)) % limit;
}

static uint64_t to_ns(double seconds)
{
	return (uint64_t)(seconds * 1e9);
}

static void note_diagnosis(struct player *player, enum finding_kind kind,
			   const struct diagnosis *found)
{
	const struct playback_plan *plan = player->plan;

	player->result.worst[kind] = MAX(player->result.worst[kind], found->level);
	if (plan->until_level == LEVEL_NONE || kind != plan->until_kind ||
	    found->level < plan->until_level)
		return;
	player->is_over = true;
	TEXT_COPY(player->result.object, found->raw ? found->raw->location.name : "");
}

static void judge(struct player *player)
{
	struct playback_result *result = &player->result;
	const struct process_rules *busiest = player->rules;
	struct diagnosis found;

	for (size_t i = 0; i < RECORDING_PROCESSES_MAX; i++) {
		struct process_rules *rules = &player->rules[i];

		for (enum finding_kind kind = 0; rules->last_ns && kind < KIND_COUNT; kind++) {
			process_rules_diagnose(rules, kind, player->thresholds, player->now_ns,
					       &found);
			note_diagnosis(player, kind, &found);
		}
		if (rules->symptoms.past.samples > busiest->symptoms.past.samples)
			busiest = rules;
	}
	result->is_healthy = process_rules_vouch(busiest, player->thresholds, player->now_ns);
	if (result->is_healthy)
		result->healthy_seconds += ns_to_seconds(player->now_ns - player->judged_ns);
	player->judged_ns = player->now_ns;
}

static void capture(struct player *player, const struct recorded_sample *sample)
{
	static const struct vector_registers registers;
	static const struct symptoms no_pool;
	static struct capture made; /* It is large, and most of it stays zero. */
	struct process_rules *rules = &player->rules[sample->process];

	made.task.tid = sample->thread;
	made.time_ns = player->now_ns;
	made.weight_ns = player->now_ns - TAKE(player->captured_ns, player->now_ns);
	made.skipped = TAKE(player->skipped, 0);
	made.isa = sample->isa;
	made.location = sample->location;
	made.registers = sample->has_registers ? &registers : NULL;
	pace_pay_for_capture(&player->pace, &player->pace_rules);
	if (sample->process == player->suspect && ++player->suspect_captures >= SUSPECT_CAPTURES)
		player->suspect_until_ns = 0;
	if (sample->seen.class >= CLASS_KERNEL)
		return;

	process_rules_add(rules, player->thresholds, &(struct sample){ &made, &sample->seen });
	bool undecided =
		process_rules_interest(rules, &no_pool, player->thresholds, sample->thread);
	if (undecided || (player->now_ns > BEGAN_NS + VERDICT_DUE_NS &&
			  process_rules_lack_samples(rules, player->thresholds))) {
		player->suspect = sample->process;
		player->suspect_until_ns = player->now_ns + SUSPECT_PATIENCE_NS;
		player->suspect_captures = 0;
		player->only_arithmetic = undecided && process_rules_seldom_compute(rules);
	}
}

/* A finding is held for resolve_after, so a long run that is seldom looked at hides none. */
static uint64_t judging_pause_ns(const struct player *player)
{
	if (player->now_ns > LONG_RUN_NS)
		return player->thresholds->resolve_after_ns / 2;
	return player->pace.burst_ends_ns ? BURST_DRAIN_NS : NS_PER_S;
}

static void tick(struct player *player, const struct recorded_sample *sample)
{
	bool is_base_tick = player->now_ns >= player->base_tick_ns;
	bool computes = sample->seen.lanes > 0 || sample->seen.near_arithmetic;

	if (is_base_tick)
		player->base_tick_ns = player->now_ns + player->pace_rules.base_period_ns;
	if (is_base_tick ||
	    (sample->process == player->suspect && (computes || !player->only_arithmetic)))
		capture(player, sample);
	else if (sample->process == player->suspect && sample->seen.class < CLASS_KERNEL)
		player->skipped++;

	if (player->now_ns < player->suspect_until_ns)
		pace_burst(&player->pace, &player->pace_rules, player->now_ns);
	else
		pace_end_burst(&player->pace, &player->pace_rules);
	pace_update(&player->pace, &player->pace_rules, player->now_ns);
	if (player->now_ns >= player->judged_ns + judging_pause_ns(player))
		judge(player);
	player->now_ns += player->pace.period_ns;
}

static bool is_kept(struct player *player, const struct recorded_sample *sample)
{
	if (!player->plan->skewed || !sample->seen.lanes)
		return true;

	unsigned halvings = mix(sample->location.address ^ mix(player->plan->seed)) % SKEW_STEPS;
	return random_below(player, 1U << halvings) == 0;
}

/* Plays length_ns of a part, as a ring, from one of its samples on. */
static void play_block(struct player *player, size_t part, size_t first, uint64_t length_ns)
{
	const size_t *starts = &player->recording->part_starts[part];
	const struct recorded_sample *samples = player->recording->samples + starts[0];
	size_t count = starts[1] - starts[0];
	uint64_t began_ns = player->now_ns;

	while (!player->is_over && player->now_ns < began_ns + length_ns) {
		size_t at = first + (player->now_ns - began_ns) / SAMPLE_NS;

		/* The other CPU would have taken its sample in the same loop, so look close by. */
		while (!is_kept(player, &samples[at % count]))
			do
				at++;
			while (!samples[at % count].seen.lanes);
		tick(player, &samples[at % count]);
	}
}

static void play_part(struct player *player, size_t part, double seconds)
{
	const size_t *starts = &player->recording->part_starts[part];
	size_t count = starts[1] - starts[0];
	uint64_t block_ns = to_ns(player->plan->block_seconds) ?: count * SAMPLE_NS;
	uint64_t end_ns = player->now_ns + to_ns(seconds);

	while (!player->is_over && player->now_ns < end_ns)
		play_block(player, part, random_below(player, count),
			   MIN(block_ns, end_ns - player->now_ns));
}

static void begin(struct player *player)
{
	const struct sampler_settings *sampler = &player->plan->settings->sampler;

	player->pace_rules = (struct pace_rules){
		.base_period_ns = to_ns(1.0 / sampler->rate_hz),
		.burst_period_ns = to_ns(1.0 / sampler->burst_rate_hz),
		.budget = sampler->budget,
		.capture_cost_ns = CAPTURE_COST_NS,
	};
	player->now_ns = player->judged_ns = player->captured_ns = BEGAN_NS;
	pace_start(&player->pace, &player->pace_rules, player->now_ns);
	for (size_t i = 0; i < RECORDING_PROCESSES_MAX; i++)
		player->rules[i].modes.fast_math =
			player->plan->has_fast_math_library ? FAST_MATH_LIBRARY : FAST_MATH_NONE;
}

struct playback_result playback(const struct recording *recording, const struct playback_plan *plan)
{
	struct player player = { .recording = recording,
				 .plan = plan,
				 .thresholds = &plan->settings->findings.thresholds,
				 .random = mix(plan->seed) };
	uint64_t counted_from_ns = BEGAN_NS;

	begin(&player);
	size_t start_count = recording->part_starts[1];
	size_t first = random_below(&player, player.pace.period_ns) / SAMPLE_NS;

	player.now_ns += first * SAMPLE_NS;
	if (first < start_count)
		play_block(&player, 0, first, (start_count - first) * SAMPLE_NS);
	if (recording->part_count == RECORDING_PARTS_MAX) {
		play_part(&player, 1, plan->early_seconds);
		counted_from_ns = player.now_ns;
	}
	player.result.healthy_seconds = 0;
	play_part(&player, recording->part_count - 1, plan->seconds);

	player.result.seconds = ns_to_seconds(player.judged_ns) - ns_to_seconds(counted_from_ns);
	for (size_t i = 0; i < RECORDING_PROCESSES_MAX; i++)
		symptoms_done(&player.rules[i].symptoms);
	return player.result;
}
