/* A capture of a thread that ptrace has stopped, with room for all that it points to. */
#pragma once

#include "collectors/registers/stack_wishes.h"
#include "collectors/registers/task/native.h"
#include "collectors/registers/task/stopped.h"

#include <vecmond/vocabulary.h>

struct reading {
	struct capture capture;
	enum miss miss; /* MISS_COUNT for none. */
	struct vector_registers registers;
	struct stack_copy copy;
};

/* Reads what can change once the thread runs again. The capture must have its task. */
int reading_take(const struct native *native, const struct stack_wish *wish,
		 struct reading *reading);
