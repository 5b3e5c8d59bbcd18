/* Finds and opens a process's files, with the collector's privileges, at paths that the process
 * controls. Nothing but a regular file is ever opened, and no symbolic link leads out of the root
 * that a path starts from. Any call can block for good. Errors are negative errno values. */
#pragma once

#include <vecmond/capture.h>
#include <vecmond/proc.h>

#include <limits.h>

/* Returns a descriptor of the task's folder in /proc, or -ESRCH if its process has ended, even if
 * another now has its id. */
int process_open(const struct task_identity *task);

int process_read_status(int process, struct task_status *ret);

/* Reads a link such as "exe" or "cwd". The buffer is left empty if that fails. */
void process_read_link(int process, const char *name, char buffer[PATH_MAX]);

/* Shared anonymous memory has a file of the kernel's behind it. The name is that file's own. */
bool is_anonymous_file(const char *name);
bool mapping_has_file(const struct mapping *mapping);

/* Whether a mapped file came from a package manager, and so is not the user's own code. */
bool process_file_is_installed(int process, const char *path);

/* The following return a descriptor to read from. Paths are as the memory map gives them. */

/* Opens a path as the process would. */
int process_open_path(int process, const char *path);

/* Opens a path under vecmond's own root. */
int host_open_path(const char *path);

int process_open_executable(int process);

/* Opens the very file that is mapped, and not one that has since taken its name. As a last
 * resort it gives a copy of what the process has mapped of it. */
int process_open_mapped(int process, const struct mapping *mapping);
