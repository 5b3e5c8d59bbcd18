#include "daemon/os/footprint.h"

#include <vecmond/base.h>

#include <link.h>
#include <malloc.h>
#include <sys/mman.h>

static int unmap_code(struct dl_phdr_info *object, size_t size, void *context)
{
	uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);

	(void)size, (void)context;
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		/* Whole pages only: one at either end may be shared with a writable segment. */
		uintptr_t start = roundup(object->dlpi_addr + segment->p_vaddr, page);
		uintptr_t end =
			(object->dlpi_addr + segment->p_vaddr + segment->p_filesz) / page * page;

		if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && start < end)
			madvise((void *)start, end - start, MADV_DONTNEED);
	}
	return 0;
}

void footprint_shrink(void)
{
	malloc_trim(0);
	dl_iterate_phdr(unmap_code, NULL);
}
