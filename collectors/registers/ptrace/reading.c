#include "collectors/registers/ptrace/reading.h"

#include "collectors/registers/task/tasks.h"

int reading_take(const struct native *native, const struct stack_wish *wish,
		 struct reading *reading)
{
	struct capture *capture = &reading->capture;

	int r = native_read_stopped(native, capture, &reading->registers);
	if (r < 0)
		return r;

	reading->miss =
		!capture->in_kernel && task_read_code(capture) < 0 ? MISS_NO_CODE : MISS_COUNT;
	if (!capture->in_kernel && reading->miss == MISS_COUNT) {
		capture->registers = &reading->registers;
		stopped_read_operands(capture);
	}
	if (wish->stack &&
	    stopped_read_stack((pid_t)capture->task.tid, &wish->python, &reading->copy) == 0)
		capture->stack = &reading->copy.stack;
	return 0;
}
