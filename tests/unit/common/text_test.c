#include "tests/unit/unit.h"

#include <vecmond/text.h>

#include <unistr.h>

#define BAD "\xef\xbf\xbd"

START_TEST(invalid_bytes_and_controls_are_replaced)
{
	char text[64];

	TEXT_COPY(text, "a\xff<b>\x1b[2J\n\xc2\x9b\xe2\x82");
	ck_assert_str_eq(text, "a" BAD "<b>" BAD "[2J" BAD BAD BAD);
}
END_TEST

START_TEST(long_text_is_cut_between_characters)
{
	char text[5];

	TEXT_COPY(text, "ab\xe2\x82\xac");
	ck_assert_str_eq(text, "ab");
}
END_TEST

START_TEST(any_bytes_become_valid_text_that_copies_unchanged)
{
	uint64_t seed = 1;

	for (int round = 0; round < 2000; round++) {
		char bytes[16] = { 0 }, once[24], twice[24];

		for (size_t i = 0; i + 1 < sizeof(bytes); i++)
			bytes[i] = (char)unit_random(&seed);
		TEXT_COPY(once, bytes);
		TEXT_COPY(twice, once);
		ck_assert_ptr_null(u8_check((uint8_t *)once, strlen(once)));
		ck_assert_str_eq(once, twice);
	}
}
END_TEST

UNIT_SUITE("text", invalid_bytes_and_controls_are_replaced, long_text_is_cut_between_characters,
	   any_bytes_become_valid_text_that_copies_unchanged)
