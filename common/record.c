#include <vecmond/record.h>

#include <vecmond/stack.h>
#include <vecmond/text.h>

#include <string.h>
#include <unistr.h>

uint64_t field_get(const struct field *field, const void *value)
{
	if (field->size == sizeof(uint64_t))
		return *(const uint64_t *)value;
	return field->size == sizeof(uint32_t) ? *(const uint32_t *)value : *(const uint8_t *)value;
}

void field_set(const struct field *field, void *value, uint64_t number)
{
	if (field->size == sizeof(uint64_t))
		*(uint64_t *)value = number;
	else if (field->size == sizeof(uint32_t))
		*(uint32_t *)value = (uint32_t)number;
	else
		*(uint8_t *)value = (uint8_t)number;
}

typedef bool field_visitor(const struct field *field, void *value, void *context);

/* Visits each field, and then those inside it, for as long as the visitor returns true. */
static bool visit(const struct field fields[], void *record, field_visitor *visitor, void *context)
{
	bool going = true;

	for (const struct field *field = fields; going && field->size; field++) {
		void *value = (char *)record + field->offset;

		going = visitor(field, value, context);
		if (going && field->type == FIELD_RECORD)
			going = visit(field->fields, value, visitor, context);
		for (size_t i = 0;
		     going && field->type == FIELD_LIST && i < *list_length(field, value); i++)
			going = visit(field->fields, list_item(field, value, i), visitor, context);
	}
	return going;
}

static bool check(const struct field *field, void *value, void *context)
{
	char *text = value;

	(void)context;
	switch (field->type) {
	case FIELD_TEXT:
		/* One invalid byte in a label would fail a whole scrape. */
		text[field->size - 1] = '\0';
		if (u8_check(value, strlen(text)))
			text_format(text, field->size, "%s", text);
		return true;
	case FIELD_FLAG:
		return field_get(field, value) <= 1;
	case FIELD_LIST:
		return *list_length(field, value) <= field->limit;
	default:
		return !field->limit || field_get(field, value) < field->limit;
	}
}

bool record_check(const struct field fields[], void *record)
{
	return visit(fields, record, check, NULL);
}

static bool conceal(const struct field *field, void *value, void *context)
{
	const enum field_audience *audience = context;

	if (!field->fields && field->audience < *audience)
		memset(value, field->type == FIELD_ID ? 0xff : 0, field->size);
	return true;
}

void record_conceal(const struct field fields[], void *record, enum field_audience audience)
{
	visit(fields, record, conceal, &audience);
}

struct move {
	const struct string_table *from;
	struct string_table *to;
};

static stack_id move_stack(const struct move *move, stack_id id)
{
	struct frame frames[STACK_FRAMES_MAX];
	size_t count = stack_get(move->from, id, frames);

	for (size_t i = 0; i < count; i++)
		record_move_strings(frame_fields, &frames[i], move->from, move->to);
	return stack_intern(move->to, frames, count);
}

static bool move_string(const struct field *field, void *value, void *context)
{
	const struct move *move = context;
	string_id *id = value;

	if (field->type == FIELD_STRING)
		*id = string_intern(move->to, string_get(move->from, *id));
	if (field->type == FIELD_STACK)
		*id = move_stack(move, *id);
	return true;
}

void record_move_strings(const struct field fields[], void *record, const struct string_table *from,
			 struct string_table *to)
{
	visit(fields, record, move_string, &(struct move){ from, to });
}
