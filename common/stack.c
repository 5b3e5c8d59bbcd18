#include <vecmond/stack.h>

#include <vecmond/text.h>

#include <inttypes.h>
#include <string.h>

/* Of fixed width, so that a stack takes the same room in any table. */
#define NUMBER_DIGITS 8

enum { OFFSET_HIGH, OFFSET_LOW, FUNCTION, FILE_NAME, OBJECT, LINE, FLAGS, CALLED_BY, NUMBER_COUNT };

static stack_id push(struct string_table *table, const struct frame *frame, stack_id called_by)
{
	const uint32_t numbers[NUMBER_COUNT] = {
		[OFFSET_HIGH] = (uint32_t)(frame->offset >> 32),
		[OFFSET_LOW] = (uint32_t)frame->offset,
		[FUNCTION] = frame->function,
		[FILE_NAME] = frame->file,
		[OBJECT] = frame->object,
		[LINE] = frame->line,
		[FLAGS] = frame->language << 2 | frame->library << 1 | frame->guessed,
		[CALLED_BY] = called_by,
	};
	char text[NUMBER_COUNT * NUMBER_DIGITS + 1];

	for (size_t i = 0; i < NUMBER_COUNT; i++)
		snprintf(text + i * NUMBER_DIGITS, NUMBER_DIGITS + 1, "%08" PRIx32, numbers[i]);
	return string_intern(table, text);
}

stack_id stack_intern(struct string_table *table, const struct frame frames[], size_t count)
{
	stack_id id = 0;

	for (size_t i = MIN(count, STACK_FRAMES_MAX); i-- > 0;) {
		id = push(table, &frames[i], id);
		if (!id)
			break;
	}
	return id;
}

static bool pop(const struct string_table *table, stack_id *id, struct frame *ret)
{
	const char *text = string_get(table, *id);
	uint32_t numbers[NUMBER_COUNT];

	if (strspn(text, "0123456789abcdef") != (size_t)NUMBER_COUNT * NUMBER_DIGITS)
		return false;
	for (size_t i = 0; i < NUMBER_COUNT; i++) {
		char digits[NUMBER_DIGITS + 1] = "";

		memcpy(digits, text + i * NUMBER_DIGITS, NUMBER_DIGITS);
		numbers[i] = (uint32_t)strtoul(digits, NULL, 16);
	}
	*ret = (struct frame){
		.offset = (uint64_t)numbers[OFFSET_HIGH] << 32 | numbers[OFFSET_LOW],
		.function = numbers[FUNCTION],
		.file = numbers[FILE_NAME],
		.object = numbers[OBJECT],
		.line = numbers[LINE],
		.language = numbers[FLAGS] >> 2,
		.library = numbers[FLAGS] & 2,
		.guessed = numbers[FLAGS] & 1,
	};
	*id = numbers[CALLED_BY];
	return numbers[FLAGS] >> 2 < LANGUAGE_COUNT;
}

size_t stack_get(const struct string_table *table, stack_id id,
		 struct frame frames[static STACK_FRAMES_MAX])
{
	size_t count = 0;

	while (count < STACK_FRAMES_MAX && pop(table, &id, &frames[count]))
		count++;
	return count;
}

void frame_describe(const struct string_table *strings, const struct frame *frame,
		    enum path_style style, char *text, size_t size)
{
	const char *path = string_get(strings, frame->file ?: frame->object);
	char place[STRING_SIZE_MAX];

	TEXT_COPY(place, style == BASE_NAMES ? text_base_name(path) : path);
	if (frame->file && frame->line)
		TEXT_FORMAT(place, "%s:%u", place, frame->line);
	else if (!frame->file && frame->offset)
		TEXT_FORMAT(place, "%s+0x%" PRIx64, place, frame->offset);

	if (frame->function && place[0])
		text_format(text, size, "%s (%s)", string_get(strings, frame->function), place);
	else
		text_format(text, size, "%s%s", string_get(strings, frame->function), place);
}
