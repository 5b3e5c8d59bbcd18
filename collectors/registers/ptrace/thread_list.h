/* The threads that the ptrace back end watches, found by listing /proc. Starts zeroed. */
#pragma once

#include "collectors/registers/task/scope.h"

struct watched {
	pid_t pid;
	pid_t tid;		  /* 0 marks a process that is not the target's. */
	bool active;		  /* It is new, or has run since the listing before. */
	uint64_t counted_ns;	  /* Its CPU time at the listing. */
	uint64_t sampled_ns;	  /* Its CPU time at its last capture, or when it last slept. */
	uint64_t spared_until_ns; /* In its CPU time: see watched_spare(). */
};

struct thread_list {
	struct watched *threads; /* In order of pid and tid. */
	size_t count;
};

/* Keeps the last result if it fails. */
int thread_list_update(struct thread_list *list, const struct scope *scope);

/* Valid until the next update. NULL if it is not listed. */
struct watched *thread_list_find(const struct thread_list *list, pid_t pid, pid_t tid);

/* Exact only for a thread that is off its CPU. Returns 0 if it is unknown. */
uint64_t watched_cpu_time_ns(const struct watched *thread);

/* A thread whose timeout has just ended looks as busy as any, and a stop starts that timeout again.
 * On a crowded CPU this could go on for ever, so it is left alone until it has done some work. */
void watched_spare(struct watched *thread);
bool watched_is_spared(struct watched *thread);

/* A number from /proc/TID/status, such as "SigCgt", or 0. */
uint64_t thread_status_field(pid_t tid, const char *name, int base);

void thread_list_clear(struct thread_list *list);
