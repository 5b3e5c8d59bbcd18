/* A child that runs a test loop, for the sampler to catch. It never outlives its parent. */
#pragma once

#include <sys/types.h>

struct test_child {
	pid_t pid;
	int gate; /* A byte on it starts the loop. */
};

/* The child sleeps until test_child_release(), and then calls work again and again. */
int test_child_start(void (*work)(void *context), void *context, struct test_child *ret);

void test_child_release(struct test_child *child);

/* Kills and reaps the child, if there is one. */
void test_child_stop(struct test_child *child);
