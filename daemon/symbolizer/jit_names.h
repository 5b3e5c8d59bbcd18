/* Makes the symbol of a function that was compiled at run time into the name in its source. */
#pragma once

#include <vecmond/base.h>

/* Knows the symbols of Julia and of numba. Returns false for any other. */
bool jit_demangle(const char *symbol, char *target, size_t size);
