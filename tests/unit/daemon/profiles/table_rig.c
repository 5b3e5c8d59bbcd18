#include "tests/unit/daemon/profiles/table_rig.h"

#include "daemon/resolver/resolver.h"

#include <vecmond/text.h>

struct function_times times;
struct string_table strings;
enum mapping_type mapping = MAPPING_FILE;
uint64_t load_address = 0x400000;

void table_sample(const struct work *work, uint64_t offset)
{
	struct capture capture = { .time_ns = times.last_ns + SAMPLE_NS,
				   .weight_ns = SAMPLE_NS,
				   .in_kernel = !work->file,
				   .location = { .mapping = mapping,
						 .address = load_address + offset } };
	struct observation seen = { .class = work->file ? CLASS_NON_VECTOR : CLASS_KERNEL };

	if (work->traits & CODE_ARITHMETIC)
		seen = (struct observation){ .class = CLASS_FP_MUL,
					     .width = work->traits & BIT(256) ? WIDTH_256
									      : WIDTH_SCALAR };
	if (work->file && mapping == MAPPING_FILE) {
		TEXT_COPY(capture.location.name, work->file);
		capture.location.offset = offset;
	}
	function_times_add(&times, &capture, &seen, work->traits, &strings);
}

/* Its source has a line for every 16 bytes. */
static struct named_frame names_at(const struct work work[], uint64_t offset,
				   char path[static PATH_SIZE])
{
	const struct work *each = &work[offset / FUNCTION_BYTES];
	struct named_frame names = { .has_offset = true,
				     .offset = offset,
				     .line = (uint32_t)(1 + offset % FUNCTION_BYTES / 16),
				     .function_start = offset - offset % FUNCTION_BYTES };

	names.function_end = names.function_start + FUNCTION_BYTES;
	text_format(path, PATH_SIZE, "%s/%s", text_after(each->file, "own") ? "/home/ann" : "/lib",
		    each->file);
	names.object = path;
	names.symbol = each->symbol;
	names.function = names.file = names.build_id = "";
	return names;
}

void table_name(const struct work work[])
{
	for (int round = 0; round < 40; round++) {
		struct answer answer = { .question.type = QUESTION_SITES };
		char paths[QUESTION_SITES_MAX][PATH_SIZE];

		function_names_ask(&times, &(struct naming_pace){ 0 }, false, &answer.question);
		answer.site_count = answer.question.site_count;
		if (answer.site_count == 0)
			return;
		for (unsigned i = 0; i < answer.site_count; i++)
			answer.sites[i] = names_at(
				work, answer.question.sites[i].address - load_address, paths[i]);
		function_names_learn(&times, &answer, &strings);
	}
}

void table_clear(void)
{
	function_times_done(&times);
	times = (struct function_times){ 0 };
}

void table_fill(const struct work work[], size_t count)
{
	table_clear();
	for (size_t i = 0; i < count; i++) {
		size_t place = i > 0 && work[i].symbol == work[i - 1].symbol ? i - 1 : i;

		for (uint64_t n = 0; n < work[i].samples; n++)
			table_sample(&work[i], place * FUNCTION_BYTES + 16 + n % 7 * 16);
		table_name(work);
	}
}
