/* Findings in words. */
#pragma once

struct finding;
struct string_table;

/* Writes summary and advice, from the evidence, the caller and the number of processes. */
void word_finding(const struct string_table *strings, struct finding *finding);

/* Each kind's part of that. */
typedef void wording(struct finding *finding);

wording word_nan, word_inf, word_denormal, word_dirty_upper, word_mode, word_fallback, word_avx512;
