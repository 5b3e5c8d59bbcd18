#include "daemon/symbolizer/libdw.h"

#include <dlfcn.h>

struct libdw dw;

const char *libdw_load(void)
{
	void *library = dlopen("libdw.so.1", RTLD_NOW);

#define X(name) &&(dw.name = (__typeof__(dw.name))dlsym(library, "dwarf_" #name))
	return library LIBDW_FUNCTIONS(X) ? NULL : dlerror();
#undef X
}
