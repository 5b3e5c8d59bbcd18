/* Turns a fuzzer's input into damage to a valid copy, which reaches further into a decoder than
 * arbitrary bytes would. */
#pragma once

#include "daemon/wire/shared_buffer.h"

#include <assert.h>

/* Every three bytes are an offset and the byte to put there. The generation is spared, since an odd
 * one only makes the reader wait. */
static inline void damage_buffer(const struct shared_buffer *buffer, const uint8_t *data,
				 size_t size)
{
	off_t spared = sizeof(uint64_t), end = lseek(buffer->fd, 0, SEEK_END);

	for (; size >= 3; data += 3, size -= 3)
		assert(pwrite(buffer->fd, &data[2], 1,
			      spared + (data[0] << 8 | data[1]) % (end - spared)) == 1);
}
