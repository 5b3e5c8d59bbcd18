#include "daemon/formats/pprof/protobuf.h"

#include <vecmond/array.h>

#define VARINT_SIZE_MAX 10

enum wire_type { WIRE_VARINT = 0, WIRE_BYTES = 2 };

static void insert(struct protobuf *writer, size_t at, const void *data, size_t size)
{
	size_t needed = writer->size + size;

	if (needed > writer->room && !ARRAY_GROW(writer->bytes, writer->room, 2 * needed))
		writer->failed = true;
	if (writer->failed || size == 0)
		return;
	memmove(writer->bytes + at + size, writer->bytes + at, writer->size - at);
	memcpy(writer->bytes + at, data, size);
	writer->size = needed;
}

static void insert_varint(struct protobuf *writer, size_t at, uint64_t value)
{
	uint8_t bytes[VARINT_SIZE_MAX];
	size_t size = 0;

	for (; value >= 0x80; value >>= 7)
		bytes[size++] = (uint8_t)(value | 0x80);
	bytes[size++] = (uint8_t)value;
	insert(writer, at, bytes, size);
}

void protobuf_varint(struct protobuf *writer, uint64_t value)
{
	insert_varint(writer, writer->size, value);
}

void protobuf_number(struct protobuf *writer, unsigned field, uint64_t value)
{
	if (value == 0)
		return;
	protobuf_varint(writer, field << 3 | WIRE_VARINT);
	protobuf_varint(writer, value);
}

void protobuf_text(struct protobuf *writer, unsigned field, const char *text)
{
	size_t opened = protobuf_open(writer, field);

	insert(writer, opened, text, strlen(text));
	protobuf_close(writer, opened);
}

size_t protobuf_open(struct protobuf *writer, unsigned field)
{
	protobuf_varint(writer, field << 3 | WIRE_BYTES);
	return writer->size;
}

void protobuf_close(struct protobuf *writer, size_t opened)
{
	insert_varint(writer, opened, writer->size - opened);
}
