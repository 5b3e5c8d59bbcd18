/* A child that multiplies NaNs, for the sampler to catch. It never outlives its parent. */
#pragma once

#include <sys/types.h>

struct nan_child {
	pid_t pid;
	int gate; /* Closing it starts the loop. */
};

/* The child sleeps until nan_child_release(). */
int nan_child_start(struct nan_child *ret);

void nan_child_release(struct nan_child *nan_child);

/* Kills and reaps the child, if there is one. */
void nan_child_stop(struct nan_child *nan_child);
