/* Fills a capture's code window from whatever part of it could be read. */
#pragma once

#include <vecmond/capture.h>

#include <string.h>

/* bytes were read at start, and include the instruction pointer, address. */
static inline void code_window_fill(struct code_window *window, uint64_t address, uint64_t start,
				    const uint8_t *bytes, size_t size)
{
	size_t position = address - start;

	window->before = MIN(position, CAPTURE_CODE_BEFORE);
	window->after = MIN(size - position, CAPTURE_CODE_AFTER);
	memcpy(window->bytes + CAPTURE_CODE_BEFORE - window->before,
	       bytes + position - window->before, window->before + window->after);
}
