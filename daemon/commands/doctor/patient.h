/* A child that multiplies NaNs, for the sampler to catch. It never outlives its parent. */
#pragma once

#include <sys/types.h>

struct patient {
	pid_t pid;
	int gate; /* Closing it starts the loop. */
};

/* The child sleeps until patient_release(). */
int patient_start(struct patient *ret);

void patient_release(struct patient *patient);

/* Kills and reaps the child, if there is one. */
void patient_stop(struct patient *patient);
