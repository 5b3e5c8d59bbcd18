/* What the commands print alike, and how they end. */
#pragma once

#include "daemon/formats/json/builder.h"

struct opportunity;
struct problem;

/* Prints lead and then text, which wraps under its own start. It breaks between words, but never
 * inside a `command`, which must survive being pasted. */
void print_paragraph(FILE *stream, const char *lead, const char *text);

#define RATE_TEXT_SIZE 24

/* As "38 GFLOP/s". */
void word_flop_rate(double flops_per_second, char text[static RATE_TEXT_SIZE]);

#define GAIN_TEXT_SIZE 80

/* As "likely 3.1 times as fast, at most 7.9". Empty where nothing will help. */
void word_gain(const struct opportunity *opportunity, char text[static GAIN_TEXT_SIZE]);

/* As "memory, at 0.083 FLOPs for each byte". Empty if what limits its loop is not known. */
void word_bound(const struct opportunity *opportunity, char text[static GAIN_TEXT_SIZE]);

/* Prints a tree and frees it. Returns -ENOMEM, also for NULL. */
int json_print(cJSON *taken, FILE *stream);

/* Flushes standard output. Logs that, or the error given, and returns the exit status. */
int output_finish(int error);

/* Logs why the settings did not load, and returns the exit status. */
int output_refuse_settings(int error, const struct problem *problem);
