/* The two encodings of Protocol Buffers that a profile needs: a number, and bytes with a length.
 * After a failure a writer ignores everything, so only the end result needs checking. */
#pragma once

#include <vecmond/base.h>

/* Starts as all zeros. */
struct protobuf {
	uint8_t *bytes;
	size_t size;
	size_t room;
	bool failed;
};

/* A number with no tag, as in a packed list. */
void protobuf_varint(struct protobuf *writer, uint64_t value);

/* Writes nothing for 0, which is the default. */
void protobuf_number(struct protobuf *writer, unsigned field, uint64_t value);

void protobuf_text(struct protobuf *writer, unsigned field, const char *text);

/* What is written between these two is a message or a packed list. They nest. */
size_t protobuf_open(struct protobuf *writer, unsigned field);
void protobuf_close(struct protobuf *writer, size_t opened);
