/* Makes a symbol into the name that its author would say. */
#pragma once

#include <vecmond/base.h>

/* Knows C++, Rust and Fortran. Leaves out template arguments, parameters, symbol versions and what
 * compilers add to their copies of a function. file is the source's name, or empty. */
void demangle(const char *symbol, const char *file, char *target, size_t size);
