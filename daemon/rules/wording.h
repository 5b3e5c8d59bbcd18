/* Each kind of finding in words. These write summary and advice from a finding's evidence. */
#pragma once

struct finding;

typedef void wording(struct finding *finding);

wording word_nan, word_inf, word_denormal, word_dirty_upper, word_mode, word_fallback, word_avx512;
