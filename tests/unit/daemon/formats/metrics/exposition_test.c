#include "tests/unit/unit.h"

#include "daemon/formats/metrics/exposition.h"

#include <math.h>

static char *finish(struct exposition *out)
{
	char *text;
	size_t size;

	ck_assert_int_eq(exposition_finish(out, &text, &size), 0);
	ck_assert_uint_eq(strlen(text), size);
	exposition_free(out);
	return text;
}

static const char *spelling_of(double value)
{
	static char spelling[64];
	struct exposition *out = exposition_new(FORMAT_TEXT);

	exposition_family(out, "x", METRIC_GAUGE, "");
	exposition_value(out, value);
	CLEANUP(freep) char *text = finish(out);
	ck_assert_int_eq(sscanf(strstr(text, "\nx "), "\nx %63s", spelling), 1);
	return spelling;
}

static char *render_counter(enum format format)
{
	struct exposition *out = exposition_new(format);

	exposition_family(out, "unused", METRIC_GAUGE, "Has no sample.");
	exposition_family(out, "x_total", METRIC_COUNTER, "A \"b\" \\ c\n");
	exposition_label(out, "name", "q\"b\\n\nt\t<é>");
	exposition_label_number(out, "cpu", 0);
	exposition_value(out, 3);
	return finish(out);
}

START_TEST(each_format_has_its_own_family_names_escapes_and_end)
{
	CLEANUP(freep) char *text = render_counter(FORMAT_TEXT);
	CLEANUP(freep) char *open = render_counter(FORMAT_OPENMETRICS);

	ck_assert_str_eq(text, "# HELP x_total A \"b\" \\\\ c\\n\n"
			       "# TYPE x_total counter\n"
			       "x_total{name=\"q\\\"b\\\\n\\nt\t<é>\",cpu=\"0\"} 3\n");
	ck_assert_str_eq(open, "# HELP x A \\\"b\\\" \\\\ c\\n\n"
			       "# TYPE x counter\n"
			       "x_total{name=\"q\\\"b\\\\n\\nt\t<é>\",cpu=\"0\"} 3\n"
			       "# EOF\n");
}
END_TEST

START_TEST(values_are_spelt_as_prometheus_reads_them)
{
	ck_assert_str_eq(spelling_of(0), "0");
	ck_assert_str_eq(spelling_of(0.005), "0.005");
	ck_assert_str_eq(spelling_of(1.9999999), "2");
	ck_assert_str_eq(spelling_of(1798192800.25), "1798192800.25");
	ck_assert_str_eq(spelling_of(0x1p53), "9007199254740992");
	ck_assert_str_eq(spelling_of(0x1p64), "1.8446744073709552e+19");
	ck_assert_str_eq(spelling_of(-1.5), "-1.5");
	ck_assert_str_eq(spelling_of(-NAN), "NaN");
	ck_assert_str_eq(spelling_of(INFINITY), "+Inf");
	ck_assert_str_eq(spelling_of(-INFINITY), "-Inf");
}
END_TEST

START_TEST(growing_value_reads_back_closely_and_never_falls)
{
	uint64_t seed = 1;
	double value = 1e-7, last = 0;

	while (value < 1e22) {
		double read = strtod(spelling_of(value), NULL);

		ck_assert(fabs(read - value) <= 0.6e-6 + value * 1e-15 && read >= last);
		last = read;
		value *= 1 + (double)(unit_random(&seed) % 1000) / 1e4;
	}
}
END_TEST

START_TEST(samples_with_the_same_labels_become_one_series)
{
	struct exposition *out = exposition_new(FORMAT_TEXT);

	for (enum metric_type type = METRIC_GAUGE; type <= METRIC_HIGHEST; type++) {
		exposition_family(out, type == METRIC_GAUGE ? "sum" : "max", type, "");
		for (unsigned i = 0; i < 3000; i++) {
			exposition_label_number(out, "n", i % 1000);
			exposition_value(out, i);
		}
	}

	CLEANUP(freep) char *text = finish(out);
	size_t lines = 0;
	for (const char *c = text; *c; c++)
		lines += *c == '\n';
	ck_assert_uint_eq(lines, 2 * (2 + 1000));
	ck_assert_ptr_nonnull(strstr(text, "\nsum{n=\"7\"} 3021\n"));
	ck_assert_ptr_nonnull(strstr(text, "\nmax{n=\"7\"} 2007\n"));
}
END_TEST

UNIT_SUITE("exposition", each_format_has_its_own_family_names_escapes_and_end,
	   values_are_spelt_as_prometheus_reads_them,
	   growing_value_reads_back_closely_and_never_falls,
	   samples_with_the_same_labels_become_one_series)
