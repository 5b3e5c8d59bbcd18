/* The loaded BPF programs, and the memory that they share with the collector. */
#pragma once

#include "collectors/registers/backend.h"
#include "collectors/registers/bpf/stack_pool.h"
#include "collectors/registers/task/native.h"

struct programs {
	int tick_fd;
	int grab_fd;
	int gap_fd;
	int gap_wishes_fd;
	struct meter *meters; /* By CPU. */
	unsigned meter_count;
	struct stack_pool stacks;
	uint64_t loaded_ns;

	/* Private. */
	struct capture_bpf *object;
	unsigned long *consumed;
	unsigned long *produced; /* A page, and then the ring's data twice over. */
	size_t ring_bytes;
	size_t page_bytes;
};

int programs_load(const struct backend_setup *setup, const struct native *native,
		  struct problem *problem, struct programs **ret);

/* Only the parts that the head's type promises are there. */
typedef void record_handler(void *context, const struct record *record);

/* Hands over the records that were in the ring when it was called. */
void programs_drain(struct programs *programs, record_handler *handler, void *context);

/* Answers a RECORD_NEW_CGROUP. */
void programs_judge_cgroup(struct programs *programs, const struct record_head *head, bool allowed);

/* As the back end's locate(). */
int programs_locate(struct programs *programs, uint64_t task, uint32_t tid);

void programs_free(struct programs *programs); /* Accepts NULL. */
DEFINE_CLEANUP(struct programs *, programs_free)
