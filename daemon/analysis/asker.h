/* How the analysis learns what captures do not tell. It reads no file and no clock itself. */
#pragma once

#include <vecmond/capture.h>

struct cpu_demand;
struct question;
struct workload;

struct asker {
	/* For what can take long. A question that is taken must get one analysis_learn(), later. */
	bool (*ask)(void *context, const struct question *question);

	/* These two answer at once with what is known, and are asked again if that was provisional.
	 * The name has room for USER_NAME_SIZE bytes. */
	void (*find_workload)(void *context, const struct task_identity *task,
			      struct workload *ret);
	void (*name_user)(void *context, uint32_t uid, char *name);

	/* Returns false if it cannot be told. */
	bool (*read_demand)(void *context, uint32_t pid, struct cpu_demand *ret);

	void *context;
};
