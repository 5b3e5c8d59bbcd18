/* Keeps out of the way of LeakSanitizer, which traces its own process when that exits.
 *
 * It clones a helper, which attaches to every thread with ptrace. A thread can have only one
 * tracer, so if vecmond holds one at that moment, the check fails and with it the program. */
#pragma once

#include <vecmond/proc.h>

/* Whether the process may have been built with a sanitizer. */
bool leak_checker_is_possible(const struct task_status *status);

/* Whether this thread, or the first of its process, has started such a helper. */
bool leak_checker_has_begun(pid_t pid, pid_t tid);
