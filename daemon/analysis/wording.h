/* A finding in words: what is wrong and what to do about it. */
#pragma once

struct finding;

/* Writes summary and advice from the finding's other fields. */
void finding_word(struct finding *finding);
