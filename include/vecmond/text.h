/* Fixed-size strings that are safe to show.
 *
 * Task names, paths and cgroups are other people's bytes. They pass through text_copy() where they
 * enter a record, so an output only has to apply its own format's escapes. */
#pragma once

#include <vecmond/base.h>

/* Copies source as valid UTF-8, cut between characters if it does not fit. Invalid bytes and
 * characters that steer a terminal or reorder text become U+FFFD. */
void text_copy(char *target, size_t size, const char *source);

/* Formats, then copies as text_copy() does. An argument may point into target. */
void text_format(char *target, size_t size, const char *format, ...) PRINTF(3, 4);

#define TEXT_COPY(array, source) text_copy(array, sizeof(array), source)
#define TEXT_FORMAT(array, ...) text_format(array, sizeof(array), __VA_ARGS__)

/* Returns what follows prefix in text, or NULL if text does not start with it. */
const char *text_after(const char *text, const char *prefix);

/* Returns the last component of a path. */
const char *text_base_name(const char *path);

/* Returns the index of name in names, ignoring letter case, or -1. */
int text_lookup(const char *const names[], size_t count, const char *name);

#define TEXT_LOOKUP(names, name) text_lookup(names, ARRAY_LEN(names), name)

/* Removes, in place, the spaces around text. */
char *text_trim(char *text);

/* Cuts the next line off a file as people save it: ended by LF, CRLF or CR, and perhaps with a byte
 * order mark. Returns it trimmed. *rest is empty after the last line. */
char *text_take_line(char **rest);

/* The number of the first line that holds a NUL byte, or 0. */
unsigned text_line_of_nul(const char *text, size_t size);

#define DECIMAL_SIZE 32

/* Writes units / 10^decimals exactly, without trailing zeros, and returns where that starts in the
 * buffer. printf() would take more time than all the rest of a series. */
const char *text_decimal(char buffer[static DECIMAL_SIZE], uint64_t units, unsigned decimals);
