/* Linux withholds the privileges of a set-user-id program, or of one with capabilities, from a
 * thread that executes it while traced. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Call at the stop that follows execve(), before the program's first instruction. If it is such a
 * program, the thread will execute it again once it is detached. Where that cannot be arranged, a
 * line on standard error says so. Returns whether it may be such a program. */
bool privileged_exec_repeat(pid_t pid);
