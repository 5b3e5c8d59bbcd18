#include "daemon/rules/wording.h"
#include "tests/unit/unit.h"

#include <vecmond/finding.h>

START_TEST(summary_leads_with_the_caller_and_does_not_call_it_the_cause)
{
	CLEANUP(string_table_done) struct string_table strings = { 0 };
	struct finding finding = { .kind = KIND_NAN,
				   .processes = 3,
				   .evidence = { .rule = "saturated",
						 .nature = "computed",
						 .lane_share = 1,
						 .element = ELEMENT_F32 } };

	word_finding(&strings, &finding);
	ck_assert_ptr_null(strstr(finding.summary, "where they began"));

	finding.stack.caller = (struct frame){ .function = string_intern(&strings, "step"),
					       .file = string_intern(&strings, "/srv/train.py"),
					       .line = 41 };
	word_finding(&strings, &finding);
	ck_assert_str_eq(
		finding.summary,
		"in step (train.py:41) is computing NaNs that come from an invalid operation: they "
		"fill 100% of the f32 lanes that were checked (in 3 processes). That is where they "
		"are used, not necessarily where they began");
}
END_TEST

UNIT_SUITE("wording", summary_leads_with_the_caller_and_does_not_call_it_the_cause)
