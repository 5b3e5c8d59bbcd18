/* Stops one thread for as long as it takes to read its registers.
 *
 * The thread is traced only during the call, so debuggers and set-user-id programs work as usual.
 * No wait status is ever collected: a parent still gets its child's, and if vecmond dies the kernel
 * lets the thread go on with any signal that it had stopped for. */
#pragma once

#include "collectors/registers/task/native.h"

#include <vecmond/problem.h>

enum stop_result {
	STOP_CAPTURED,
	STOP_NO_CODE,
	STOP_NOTHING, /* It is traced already, off limits or gone, or it had a signal to take. */
	/* It did not stop, and only a stopped thread can be detached. The calling thread must end
	 * at once: the kernel then detaches it, whether it is slow, dead or has a new id. */
	STOP_STILL_ATTACHED,
};

/* capture's task says which thread. Fills in the code, its address and registers. */
enum stop_result stop_and_capture(const struct native *native, struct capture *capture,
				  struct vector_registers *registers);

/* Whether vecmond may trace a process. Does not stop it. */
int stop_probe(pid_t pid, struct problem *problem);
